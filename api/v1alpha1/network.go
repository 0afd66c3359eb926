package v1alpha1

// NetworkProfile holds the tenant's addresses, names and ranges.
//
// +kubebuilder:validation:XValidation:rule="!self.?allowAddressAsExternalIP.orValue(false) || has(self.address) && isIP(self.address)",message="needs an IP address in networkProfile.address",fieldPath=.allowAddressAsExternalIP
// +kubebuilder:validation:XValidation:rule="!has(self.serviceCidr) || (has(self.serviceCidrs) ? self.serviceCidrs : [self.serviceCidr]) == (has(oldSelf.serviceCidrs) ? oldSelf.serviceCidrs : [oldSelf.serviceCidr])",message="can't change: Services have addresses from it",fieldPath=.serviceCidr
// +kubebuilder:validation:XValidation:rule="!has(self.podCidr) || (has(self.podCidrs) ? self.podCidrs : [self.podCidr]) == (has(oldSelf.podCidrs) ? oldSelf.podCidrs : [oldSelf.podCidr])",message="can't change: nodes have ranges from it",fieldPath=.podCidr
// +kubebuilder:validation:XValidation:rule="has(self.dnsServiceIPs) && has(oldSelf.dnsServiceIPs) ? self.dnsServiceIPs == oldSelf.dnsServiceIPs : (!has(self.dnsServiceIPs) || size(self.dnsServiceIPs) == 0) && (!has(oldSelf.dnsServiceIPs) || size(oldSelf.dnsServiceIPs) == 0)",message="can't change: kubelets and pods hold them",fieldPath=.dnsServiceIPs
// +kubebuilder:validation:XValidation:rule="!has(self.serviceCidr) || !has(self.podCidr) || (has(self.serviceCidrs) ? self.serviceCidrs : [self.serviceCidr]).all(s, (has(self.podCidrs) ? self.podCidrs : [self.podCidr]).all(p, !isCIDR(s) || !isCIDR(p) || !(cidr(s).containsCIDR(p) || cidr(p).containsCIDR(s))))",message="overlaps serviceCidr",fieldPath=.podCidr
// +kubebuilder:validation:XValidation:rule="!has(self.serviceCidr) || !has(self.podCidr) || (has(self.serviceCidrs) ? self.serviceCidrs : [self.serviceCidr]).all(s, (has(self.podCidrs) ? self.podCidrs : [self.podCidr]).exists(p, p.contains(':') == s.contains(':')))",message="must have a range in each IP family that Services have",fieldPath=.podCidr
// +kubebuilder:validation:XValidation:rule="!has(self.serviceCidr) || !has(self.advertiseAddress) || !isIP(self.advertiseAddress) || self.advertiseAddress.contains(':') == (has(self.serviceCidrs) ? self.serviceCidrs[0] : self.serviceCidr).contains(':')",message="must be of the IP family of the first service range",fieldPath=.advertiseAddress
type NetworkProfile struct {
	// Address is the IP address or DNS name at which the Service is reached from outside. A NodePort needs it.
	// An IP address is also what a load balancer is asked for.
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == '' || (isIP(self) ? !ip(self).isUnspecified() : self.matches('^[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*$') && !self.matches('^[.0-9]*$'))",message="must be an IP address or a DNS name, with no scheme and no port"
	// +optional
	Address string `json:"address,omitempty"`

	// AdvertiseAddress is the IP address at which nodes reach the Service, if that differs from Address.
	// +kubebuilder:validation:MaxLength=45
	// +kubebuilder:validation:XValidation:rule="self == '' || isIP(self) && ip(self).isGlobalUnicast()",message="must be an IP address that nodes can reach"
	// +optional
	AdvertiseAddress string `json:"advertiseAddress,omitempty"`

	// AllowAddressAsExternalIP makes Address an external IP of the Service. The operator needs --allow-external-ips for it.
	// +optional
	AllowAddressAsExternalIP bool `json:"allowAddressAsExternalIP,omitempty"`

	// Port is the Service's, and with NodePort also the node port.
	// +kubebuilder:default=6443
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// CertSANs are further DNS names and IP addresses for the API server's certificate.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=253
	// +kubebuilder:validation:items:XValidation:rule="isIP(self) || self.matches('^([*][.])?[a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?([.][a-zA-Z0-9]([-a-zA-Z0-9]{0,61}[a-zA-Z0-9])?)*$')",message="must be an IP address or a DNS name, with no scheme and no port"
	// +listType=atomic
	// +optional
	CertSANs []string `json:"certSANs,omitempty"`

	// LoadBalancerClass picks one of several load balancers.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=317
	// +optional
	LoadBalancerClass *string `json:"loadBalancerClass,omitempty"`

	// LoadBalancerSourceRanges are the only networks that the load balancer lets in.
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=49
	// +kubebuilder:validation:items:XValidation:rule="isCIDR(self)",message="must be a network, such as 192.0.2.0/24"
	// +listType=atomic
	// +optional
	LoadBalancerSourceRanges []string `json:"loadBalancerSourceRanges,omitempty"`

	// ClusterDomain is the tenant's DNS domain. It can't change.
	// +kubebuilder:default=cluster.local
	// +kubebuilder:validation:MaxLength=200
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?([.][a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?)*$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="can't change: issued tokens name it"
	// +optional
	ClusterDomain string `json:"clusterDomain,omitempty"`

	// DNSServiceIPs are the name servers that pods are given. The default is the tenth address of the first service range.
	// CoreDNS's Service gets the first of them in each service range. They can't change.
	// +kubebuilder:validation:MaxItems=8
	// +kubebuilder:validation:items:MaxLength=45
	// +kubebuilder:validation:items:XValidation:rule="isIP(self)",message="must be an IP address"
	// +listType=atomic
	// +optional
	DNSServiceIPs []string `json:"dnsServiceIPs,omitempty"`

	// ServiceCIDR is the range of the tenant's Services. It can't change.
	// +kubebuilder:default="10.96.0.0/16"
	// +optional
	ServiceCIDR ServiceRange `json:"serviceCidr,omitempty"`

	// ServiceCIDRs has a range for each IP family, the main one first. It replaces ServiceCIDR.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:XValidation:rule="size(self) < 2 || self[0].contains(':') != self[1].contains(':')",message="must be of different IP families"
	// +listType=atomic
	// +optional
	ServiceCIDRs []ServiceRange `json:"serviceCidrs,omitempty"`

	// PodCIDR is the range of the tenant's pods. It can't change. Each node gets a /24 of an IPv4 range,
	// and of an IPv6 range a /64 or, if that would be all of it, a 256th.
	// +kubebuilder:default="10.244.0.0/16"
	// +optional
	PodCIDR PodRange `json:"podCidr,omitempty"`

	// PodCIDRs has a range for each IP family. It replaces PodCIDR.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=2
	// +kubebuilder:validation:XValidation:rule="size(self) < 2 || self[0].contains(':') != self[1].contains(':')",message="must be of different IP families"
	// +listType=atomic
	// +optional
	PodCIDRs []PodRange `json:"podCidrs,omitempty"`
}

// ServiceRange is a network for Services.
//
// +kubebuilder:validation:MaxLength=43
// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self) == cidr(self).masked() && cidr(self).prefixLength() >= (self.contains(':') ? 64 : 12) && cidr(self).prefixLength() <= (self.contains(':') ? 124 : 28)",message="must be an IPv4 network from /12 to /28, such as 10.96.0.0/16, or an IPv6 network from /64 to /124"
type ServiceRange string

// PodRange is a network for pods.
//
// +kubebuilder:validation:MaxLength=43
// +kubebuilder:validation:XValidation:rule="isCIDR(self) && cidr(self) == cidr(self).masked() && cidr(self).prefixLength() >= (self.contains(':') ? 48 : 8) && cidr(self).prefixLength() <= (self.contains(':') ? 112 : 24)",message="must be an IPv4 network from /8 to /24, such as 10.244.0.0/16, or an IPv6 network from /48 to /112"
type PodRange string

// ServiceRanges are those in effect.
func (n NetworkProfile) ServiceRanges() []string { return inEffect(n.ServiceCIDRs, n.ServiceCIDR) }

// PodRanges are those in effect.
func (n NetworkProfile) PodRanges() []string { return inEffect(n.PodCIDRs, n.PodCIDR) }

func inEffect[R ~string](several []R, one R) []string {
	if len(several) == 0 {
		return []string{string(one)}
	}
	ranges := make([]string, len(several))
	for i, r := range several {
		ranges[i] = string(r)
	}
	return ranges
}
