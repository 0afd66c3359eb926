package fleet

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	jose "github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

// Login is all of a kubeconfig that is safe to use: it can name no file, program or proxy.
type Login struct {
	Server     string `json:"server"`
	ServerName string `json:"serverName,omitempty"`
	// CA is all that is trusted. Only without one are the system's roots.
	CA       []byte `json:"ca,omitempty"`
	Insecure bool   `json:"insecure,omitempty"`

	Token       string `json:"token,omitempty"`
	Certificate []byte `json:"certificate,omitempty"`
	Key         []byte `json:"key,omitempty"`
}

// WithToken is another identity's login to the same server.
func (l Login) WithToken(token string) Login {
	l.Token, l.Certificate, l.Key = token, nil, nil
	return l
}

// Checksum changes with any field.
func (l Login) Checksum() string {
	return utilities.Checksum(l.Server, l.ServerName, string(l.CA), strconv.FormatBool(l.Insecure), l.Token, string(l.Certificate), string(l.Key))
}

// Kubeconfig writes the login as one, whose cluster, user and context have that name.
func (l Login) Kubeconfig(name string) ([]byte, error) {
	return clientcmd.Write(clientcmdapi.Config{
		CurrentContext: name,
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: l.Server, TLSServerName: l.ServerName, CertificateAuthorityData: l.CA, InsecureSkipTLSVerify: l.Insecure}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: l.Token, ClientCertificateData: l.Certificate, ClientKeyData: l.Key}},
	})
}

// ParseKubeconfig reads the current context, or the only one. It opens no file, and runs no program.
// The origin names the kubeconfig in messages, which never quote a credential.
func ParseKubeconfig(text []byte, origin string) (Login, error) {
	invalid := func(format string, args ...any) (Login, error) {
		return Login{}, Found(KubeconfigInvalid, "%s %s", origin, fmt.Sprintf(format, args...))
	}
	text = withoutBOM(text)
	if err := yamlsize.Check(text); err != nil {
		return invalid("can't be read: %v", err)
	}
	parsed, err := clientcmd.Load(text)
	if err != nil {
		return invalid("%s", whyUnreadable(text, err))
	}
	names := slices.Collect(maps.Keys(parsed.Contexts))
	if parsed.CurrentContext == "" && len(names) == 1 {
		parsed.CurrentContext = names[0]
	}
	chosen := parsed.Contexts[parsed.CurrentContext]
	switch {
	case len(names) == 0:
		return invalid("has no context")
	case chosen == nil:
		return invalid("needs a current-context that is one of %s", utilities.Some(names))
	case parsed.Clusters[chosen.Cluster] == nil:
		return invalid("lacks the cluster %.64q, which its context names", chosen.Cluster)
	case parsed.AuthInfos[chosen.AuthInfo] == nil:
		return invalid("lacks the user %.64q, which its context names", chosen.AuthInfo)
	}
	cluster, user := parsed.Clusters[chosen.Cluster], parsed.AuthInfos[chosen.AuthInfo]
	if fields := unsafeFields(cluster, user); len(fields) > 0 {
		return Login{}, Found(KubeconfigUnsafe, "%s has %s, which the hub refuses: give a token or a certificate inline, or run `tenon cluster join` on your machine", origin, strings.Join(fields, ", "))
	}
	login := Login{cluster.Server, cluster.TLSServerName, cluster.CertificateAuthorityData, cluster.InsecureSkipTLSVerify, strings.TrimSpace(user.Token), user.ClientCertificateData, user.ClientKeyData}
	if err := login.check(); err != nil {
		return invalid("%v", err)
	}
	return login, nil
}

func withoutBOM(text []byte) []byte { return bytes.TrimPrefix(text, []byte("\ufeff")) }

var syntaxError = regexp.MustCompile(`yaml: line \d+: [a-z ]+|illegal base64 data|duplicate name`)

// whyUnreadable keeps only those parts of a parser's error that can't hold the input.
func whyUnreadable(text []byte, err error) string {
	if _, notBase64 := base64.StdEncoding.DecodeString(string(bytes.TrimSpace(text))); notBase64 == nil {
		return "is still in base64: decode it once more"
	}
	if cause := syntaxError.FindString(err.Error()); cause != "" {
		return "can't be read: " + cause
	}
	return "is not a kubeconfig"
}

func unsafeFields(cluster *clientcmdapi.Cluster, user *clientcmdapi.AuthInfo) (fields []string) {
	for field, set := range map[string]bool{
		"a server without https": strings.HasPrefix(cluster.Server, "http:"),
		"certificate-authority":  cluster.CertificateAuthority != "",
		"proxy-url":              cluster.ProxyURL != "",
		"exec":                   user.Exec != nil,
		"auth-provider":          user.AuthProvider != nil,
		"client-certificate":     user.ClientCertificate != "",
		"client-key":             user.ClientKey != "",
		"tokenFile":              user.TokenFile != "",
		"as":                     user.Impersonate != "",
		"as-uid":                 user.ImpersonateUID != "",
		"as-groups":              len(user.ImpersonateGroups) > 0,
		"as-user-extra":          len(user.ImpersonateUserExtra) > 0,
		"username":               user.Username != "",
		"password":               user.Password != "",
	} {
		if set {
			fields = append(fields, field)
		}
	}
	slices.Sort(fields)
	return fields
}

// check's error completes a sentence about where the login came from.
func (l Login) check() error {
	if err := CheckServer(l.Server); err != nil {
		return err
	}
	if l.Token == "" && len(l.Certificate) == 0 {
		return errors.New("has neither a token nor a client certificate")
	}
	if strings.ContainsFunc(l.Token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("has a token with a space or a line break in it")
	}
	_, err := l.tls()
	return err
}

// CheckServer takes only an HTTPS URL with no user in it.
func CheckServer(server string) error {
	if parsed, err := url.Parse(server); err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" {
		return errors.New("has a server that is not a URL such as https://example.com:6443")
	}
	return nil
}

func (l Login) tls() (*tls.Config, error) {
	settings := &tls.Config{ServerName: l.ServerName, InsecureSkipVerify: l.Insecure, MinVersion: tls.VersionTLS12}
	if len(l.CA) > 0 {
		if settings.RootCAs = x509.NewCertPool(); !settings.RootCAs.AppendCertsFromPEM(withoutBOM(l.CA)) {
			return nil, errors.New("has a CA that is no certificate in PEM")
		}
	}
	if len(l.Certificate) > 0 {
		pair, err := tls.X509KeyPair(l.Certificate, l.Key)
		if err != nil {
			return nil, fmt.Errorf("has a client certificate that can't be used: %w", err)
		}
		settings.Certificates = []tls.Certificate{pair}
	}
	return settings, nil
}

// expiry is what the credential says of itself, if anything.
func (l Login) expiry() time.Time {
	if pair, err := tls.X509KeyPair(l.Certificate, l.Key); err == nil {
		return pair.Leaf.NotAfter
	}
	var claims jwt.Claims
	token, err := jwt.ParseSigned(l.Token, []jose.SignatureAlgorithm{jose.RS256, jose.ES256, jose.ES384, jose.ES512})
	if err != nil || token.UnsafeClaimsWithoutVerification(&claims) != nil {
		return time.Time{}
	}
	return claims.Expiry.Time()
}
