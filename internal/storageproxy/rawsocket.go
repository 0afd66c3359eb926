package storageproxy

import (
	"context"
	"io"
	"net"
	"os"
	"syscall"
	"unsafe"

	"google.golang.org/grpc/credentials"
)

// rawSocket reads and writes without telling Go's scheduler about the system calls. Go's sockets never block, so it needn't know.
//
// The proxy is idle between any two messages. In an idle program, an ordinary system call first wakes the scheduler's monitor thread.
// Those wake-ups would take about a third of the proxy's CPU time, and delay each of the API server's calls.
type rawSocket struct {
	net.Conn
	descriptor syscall.RawConn
}

func newRawSocket(connection net.Conn) (net.Conn, error) {
	socket, isSocket := connection.(syscall.Conn)
	if !isSocket {
		return connection, nil // gRPC may return another type of connection when it dials through an HTTP proxy.
	}
	descriptor, err := socket.SyscallConn()
	return rawSocket{Conn: connection, descriptor: descriptor}, err
}

func (s rawSocket) Read(buffer []byte) (count int, _ error) {
	var errno syscall.Errno
	err := s.descriptor.Read(func(fd uintptr) (done bool) {
		count, errno = transfer(syscall.SYS_READ, fd, buffer)
		return errno != syscall.EAGAIN
	})
	switch {
	case err != nil:
		return 0, err
	case errno != 0:
		return 0, s.describe("read", errno)
	case count == 0 && len(buffer) > 0:
		return 0, io.EOF
	}
	return count, nil
}

func (s rawSocket) Write(data []byte) (written int, _ error) {
	var errno syscall.Errno
	err := s.descriptor.Write(func(fd uintptr) (done bool) {
		for errno = 0; errno == 0 && written < len(data); {
			var count int
			count, errno = transfer(syscall.SYS_WRITE, fd, data[written:])
			written += count
		}
		return errno != syscall.EAGAIN
	})
	if err == nil && errno != 0 {
		err = s.describe("write", errno)
	}
	return written, err
}

// describe returns the error that an ordinary connection would, which names the peer.
func (s rawSocket) describe(call string, errno syscall.Errno) error {
	local := s.LocalAddr()
	return &net.OpError{Op: call, Net: local.Network(), Source: local, Addr: s.RemoteAddr(), Err: os.NewSyscallError(call, errno)}
}

// transfer makes the system call read or write, and returns how many bytes it has moved.
func transfer(call, fd uintptr, buffer []byte) (int, syscall.Errno) {
	count, _, errno := syscall.RawSyscall(call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(buffer))), uintptr(len(buffer)))
	if errno != 0 {
		return 0, errno
	}
	return int(count), 0
}

// overRawSockets makes a gRPC client use rawSockets. A custom dialer could too, but gRPC would then set no TCP timeout on the socket.
type overRawSockets struct {
	credentials.TransportCredentials
}

func (c overRawSockets) ClientHandshake(ctx context.Context, authority string, dialed net.Conn) (net.Conn, credentials.AuthInfo, error) {
	socket, err := newRawSocket(dialed)
	if err != nil {
		return nil, nil, err
	}
	return c.TransportCredentials.ClientHandshake(ctx, authority, socket)
}

func (c overRawSockets) Clone() credentials.TransportCredentials {
	return overRawSockets{c.TransportCredentials.Clone()}
}
