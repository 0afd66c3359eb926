package fleet

import (
	"errors"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/yaml"

	"tenon.dev/tenon/internal/utilities"
	"tenon.dev/tenon/internal/utilities/yamlsize"
)

// requiredKeys are those that a bootstrap Secret needs; ca.crt is optional. They may also stand in one YAML document, under "values".
var requiredKeys = []string{"server", "token", "namespace"}

// Bootstrap is what an agent needs to register.
type Bootstrap struct {
	Login Login
	// Namespace is where on the hub it does.
	Namespace string
}

// Data is the content of its Secret.
func (b Bootstrap) Data() map[string][]byte {
	return map[string][]byte{"server": []byte(b.Login.Server), "ca.crt": append([]byte{}, b.Login.CA...), "token": []byte(b.Login.Token), "namespace": []byte(b.Namespace)}
}

// Keys are those of Data that hold anything.
func (b Bootstrap) Keys() []string {
	if len(b.Login.CA) == 0 {
		return requiredKeys
	}
	return append([]string{"ca.crt"}, requiredKeys...)
}

// Checksum changes with any field.
func (b Bootstrap) Checksum() string { return utilities.Checksum(b.Login.Checksum(), b.Namespace) }

// ParseBootstrap reads the content of the named Secret.
func ParseBootstrap(data map[string][]byte, secret string) (Bootstrap, error) {
	invalid := func(cause error) (Bootstrap, error) {
		return Bootstrap{}, Found(BootstrapSecretError, "Secret %s %v: make a new one with `tenon cluster token`", secret, cause)
	}
	values := map[string]string{}
	if document, nested := data["values"]; nested {
		if err := yamlsize.Check(document); err != nil {
			return invalid(fmt.Errorf("has a key values that can't be read (%w)", err))
		}
		if yaml.Unmarshal(document, &values) != nil {
			return invalid(errors.New("has a key values that is no YAML map of strings"))
		}
	} else {
		for key, value := range data {
			values[key] = string(withoutBOM(value))
		}
	}
	for _, key := range requiredKeys {
		if values[key] = strings.TrimSpace(values[key]); values[key] == "" {
			return invalid(fmt.Errorf("has no %s", key))
		}
	}
	b := Bootstrap{Login{Server: values["server"], CA: []byte(values["ca.crt"]), Token: values["token"]}, values["namespace"]}
	if len(validation.IsDNS1123Label(b.Namespace)) > 0 {
		return invalid(errors.New("has a namespace that is no valid name"))
	}
	if err := b.Login.check(); err != nil {
		return invalid(err)
	}
	return b, nil
}
