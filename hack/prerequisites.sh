#!/usr/bin/env bash
# Installs what the sandbox lacks, on Debian and Ubuntu, without starting or enabling any service.
set -euo pipefail

PATH=$PATH:/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
missing=()

# need PROGRAM PACKAGE looks for the program, which may have come with Docker. Debian's
# containerd would then displace Docker's.
need() {
	command -v "$1" >/dev/null || [[ " ${missing[*]-} " == *" $2 "* ]] || missing+=("$2")
}

need containerd containerd
need ctr containerd
need runc runc
need ip iproute2
need iptables iptables
need mount mount
need busybox busybox-static
PATH=/usr/lib/cni:/usr/libexec/cni:/opt/cni/bin need ptp containernetworking-plugins

if ((${#missing[@]} == 0)); then
	exit 0
fi
if ! command -v apt-get >/dev/null; then
	echo "error: the sandbox needs Linux with these packages, as Debian names them: ${missing[*]}" >&2
	exit 1
fi
if ((EUID != 0)); then
	echo "Using sudo to install ${missing[*]}" >&2
	exec sudo env "PATH=$PATH" bash "$0"
fi

# A Debian package starts its service unless this file forbids it, and enables it in any case.
policy=/usr/sbin/policy-rc.d

enabled_units() {
	find /etc/systemd/system -path '*.wants/*' -type l 2>/dev/null | sort || true
}

restore() {
	comm -13 <(echo "$enabled_before") <(enabled_units) | xargs --no-run-if-empty --delimiter='\n' rm --
	rm -f "$policy"
	if [[ -e $policy.tenon || -L $policy.tenon ]]; then
		mv "$policy.tenon" "$policy"
	fi
}

enabled_before=$(enabled_units)
if [[ -e $policy || -L $policy ]]; then
	mv "$policy" "$policy.tenon"
fi
trap restore EXIT
printf '#!/bin/sh\nexit 101\n' >"$policy"
chmod 755 "$policy"

echo "Installing ${missing[*]}" >&2
export DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1
# One unreachable source of the user's is no reason to give up.
apt-get update -qq || true
apt-get install -qq --yes --no-install-recommends --no-remove -o DPkg::Lock::Timeout=120 "${missing[@]}" >/dev/null
