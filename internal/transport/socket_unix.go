//go:build unix

package transport

import (
	"errors"
	"net"
	"syscall"
)

// quiet reports whether an idle connection is open and has nothing to read. It does not wait.
func quiet(c net.Conn) bool {
	raw, err := c.(syscall.Conn).SyscallConn()
	if err != nil {
		return false
	}
	var readErr error
	err = raw.Read(func(fd uintptr) bool {
		var one [1]byte
		_, readErr = syscall.Read(int(fd), one[:])
		return true
	})
	return err == nil && readErr == syscall.EAGAIN
}

func refused(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }
