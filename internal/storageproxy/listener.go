package storageproxy

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"time"
)

// connectionCount counts the open connections on all of the proxy's sockets.
type connectionCount struct{ open atomic.Int64 }

// listen replaces any socket that an earlier run of the container has left at the path.
func (c *connectionCount) listen(path string) (net.Listener, error) {
	if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	listener, err := net.Listen("unix", path)
	return countingListener{listener, c}, err
}

func (c *connectionCount) waitUntilNone() {
	for c.open.Load() > 0 {
		time.Sleep(20 * time.Millisecond)
	}
}

type countingListener struct {
	net.Listener
	count *connectionCount
}

func (l countingListener) Accept() (net.Conn, error) {
	connection, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	if connection, err = newRawSocket(connection); err != nil {
		return nil, err
	}
	l.count.open.Add(1)
	return countedConnection{connection, sync.OnceFunc(func() { l.count.open.Add(-1) })}, nil
}

type countedConnection struct {
	net.Conn
	closed func()
}

func (c countedConnection) Close() error {
	c.closed()
	return c.Conn.Close()
}
