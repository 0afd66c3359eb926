package storageproxy

import (
	"encoding/json"
	"errors"
	"flag"
	"io"
)

// Config is what the operator tells the proxy through its arguments.
type Config struct {
	// Prefix is the API server's --etcd-prefix. The keys below it count towards the quota.
	Prefix string
	// LimitsFile has the format of package limits, with an entry for each of Datastores. Nothing is limited until the file exists.
	LimitsFile string
	// TLS is zero if the datastore is kine, which listens on a Unix socket.
	TLS        TLSFiles
	Datastores []Datastore
	// ProbeAddress, if set, is where the proxy relays the kubelet's probes to the API server at APIServerAddress. Both are host:port.
	ProbeAddress, APIServerAddress string
}

// TLSFiles are the paths of the tenant's login to etcd.
type TLSFiles struct{ CA, Certificate, Key string }

// Datastore is one of the datastores that the API server uses.
type Datastore struct {
	// Socket is the path on which the proxy serves this datastore.
	Socket string `json:"socket"`
	// Endpoints are etcd's members as host:port, or the URL of kine's socket.
	Endpoints []string `json:"endpoints"`
	// Offset is added to each of the datastore's revisions.
	Offset int64 `json:"revisionOffset,omitempty"`
	// First is the earliest revision that the API server may ask for, with the offset added.
	First int64 `json:"firstRevision,omitempty"`
}

// Args returns the program's arguments.
func (c Config) Args() []string {
	args := []string{"--prefix=" + c.Prefix, "--limits-file=" + c.LimitsFile}
	if c.TLS != (TLSFiles{}) {
		args = append(args, "--ca-file="+c.TLS.CA, "--cert-file="+c.TLS.Certificate, "--key-file="+c.TLS.Key)
	}
	if c.ProbeAddress != "" {
		args = append(args, "--probe-address="+c.ProbeAddress, "--api-server-address="+c.APIServerAddress)
	}
	for _, datastore := range c.Datastores {
		encoded, _ := json.Marshal(datastore) // Encoding strings and numbers can't fail.
		args = append(args, "--datastore="+string(encoded))
	}
	return args
}

// ParseArgs is the reverse of Config.Args.
func ParseArgs(args []string) (config Config, _ error) {
	flags := flag.NewFlagSet(Name, flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.StringVar(&config.Prefix, "prefix", "", "")
	flags.StringVar(&config.LimitsFile, "limits-file", "", "")
	flags.StringVar(&config.TLS.CA, "ca-file", "", "")
	flags.StringVar(&config.TLS.Certificate, "cert-file", "", "")
	flags.StringVar(&config.TLS.Key, "key-file", "", "")
	flags.StringVar(&config.ProbeAddress, "probe-address", "", "")
	flags.StringVar(&config.APIServerAddress, "api-server-address", "", "")
	flags.Func("datastore", "", func(encoded string) error {
		var datastore Datastore
		if err := json.Unmarshal([]byte(encoded), &datastore); err != nil {
			return err
		}
		if datastore.Socket == "" || len(datastore.Endpoints) == 0 {
			return errors.New("a datastore needs a socket and an endpoint")
		}
		config.Datastores = append(config.Datastores, datastore)
		return nil
	})
	if err := flags.Parse(args); err != nil {
		return Config{}, err
	}
	if config.Prefix == "" || config.LimitsFile == "" || len(config.Datastores) == 0 || flags.NArg() > 0 {
		return Config{}, errors.New("usage: " + Name + " --prefix=PREFIX --limits-file=FILE --datastore=JSON")
	}
	return config, nil
}
