#!/bin/sh
# Gives this node the cluster's current CA, and a client certificate from it. Run it as root.
# It restarts the kubelet, which restarts no pod. If it fails, it puts everything back.
set -eu
umask 077
etc=/etc/kubernetes
client=/var/lib/kubelet/pki/kubelet-client-current.pem

main() {
	if [ ! -w $etc/kubelet.conf ] || [ ! -w $etc/pki/ca.crt ]; then
		echo "error: run this as root, on a node that joined with kubeadm" >&2
		exit 1
	fi
	if ! grep -qF 'server: https://{{.Endpoint}}' $etc/kubelet.conf && [ "${FORCE-}" != 1 ]; then
		echo "error: this node's kubelet does not use {{.Endpoint}}. If it does belong to that cluster, set FORCE=1" >&2
		exit 1
	fi
	backup=$(mktemp -d $etc/before-refresh.XXXXXX)
	cp -p $etc/kubelet.conf $etc/pki/ca.crt "$backup"
	[ ! -e $client ] || cp -pP $client "$backup"
	trap undo EXIT
	trap 'exit 1' HUP INT TERM

	systemctl stop kubelet
	rm -f $etc/kubelet.conf $client
	cat >$etc/pki/ca.crt <<'END'
{{.CA}}END
	cat >$etc/bootstrap-kubelet.conf <<END
apiVersion: v1
kind: Config
current-context: refresh
contexts: [{name: refresh, context: {cluster: refresh, user: refresh}}]
clusters: [{name: refresh, cluster: {server: "https://{{.Endpoint}}", certificate-authority: $etc/pki/ca.crt}}]
users: [{name: refresh, user: {token: "{{.Token}}"}}]
END
	systemctl start kubelet

	for _ in $(seq 180); do
		if [ -s $etc/kubelet.conf ] && [ -s $client ]; then
			trap - EXIT
			rm -r "$backup" $etc/bootstrap-kubelet.conf
			echo "This node now has the current CA, and a certificate from it."
			return
		fi
		sleep 1
	done
	echo "error: the kubelet got no certificate in three minutes. Its log says why; the token may have expired" >&2
	exit 1
}

undo() {
	systemctl stop kubelet || true
	rm -f $etc/bootstrap-kubelet.conf $client
	mv "$backup/kubelet.conf" $etc/kubelet.conf
	mv "$backup/ca.crt" $etc/pki/ca.crt
	for saved in "$backup"/*.pem; do
		[ ! -e "$saved" ] || mv "$saved" $client
	done
	rmdir "$backup"
	systemctl start kubelet
	echo "The node is as it was." >&2
}

# Last, so that a script that is cut short does nothing.
main
