//go:build !unix

package testkit

import "os/exec"

func leadGroup(*exec.Cmd) {}

func killGroup(int) {}

func freeze(int) {}
