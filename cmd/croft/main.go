// Command croft gives each team its slice of a Kubernetes cluster, and keeps it in sync with Git.
package main

import (
	"os"

	"github.com/croft-dev/croft/internal/cli"
)

func main() { os.Exit(cli.Main()) }
