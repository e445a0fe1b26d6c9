package confine

import (
	"errors"
	"syscall"
)

// These functions avoid package net, which would slow each runner's start: see package runner.

var loopback = [4]byte{127, 0, 0, 1}

// listen opens a port that takes one connection, and never answers.
func listen() (port int, stop func(), err error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return 0, nil, err
	}
	syscall.CloseOnExec(socket)
	stop = func() { _ = syscall.Close(socket) }
	err = errors.Join(syscall.Bind(socket, &syscall.SockaddrInet4{Addr: loopback}), syscall.Listen(socket, 1))
	address, unnamed := syscall.Getsockname(socket)
	if err = errors.Join(err, unnamed); err != nil {
		stop()
		return 0, nil, err
	}
	return address.(*syscall.SockaddrInet4).Port, stop, nil
}

func connect(port int) error {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(socket) }()
	return syscall.Connect(socket, &syscall.SockaddrInet4{Addr: loopback, Port: port})
}
