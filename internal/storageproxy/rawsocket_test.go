package storageproxy

import (
	"net"
	"testing"

	"golang.org/x/net/nettest"
)

func TestRawSocketBehavesAsAnyConnection(t *testing.T) {
	for _, network := range []string{"tcp", "unix"} {
		t.Run(network, func(t *testing.T) {
			nettest.TestConn(t, func() (client, server net.Conn, stop func(), err error) {
				listener, err := nettest.NewLocalListener(network)
				if err != nil {
					return nil, nil, nil, err
				}
				defer listener.Close()
				if client, err = asRawSocket(net.Dial(network, listener.Addr().String())); err != nil {
					return nil, nil, nil, err
				}
				server, err = asRawSocket(listener.Accept())
				return client, server, func() { _, _ = client.Close(), server.Close() }, err
			})
		})
	}
}

func asRawSocket(connection net.Conn, err error) (net.Conn, error) {
	if err != nil {
		return nil, err
	}
	return newRawSocket(connection)
}
