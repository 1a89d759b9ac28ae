package main

import (
	"cmp"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/croft-dev/croft/internal/cli"
)

func describeCommands(out io.Writer) {
	fmt.Fprint(out, "# Command reference\n\nData goes to standard output, and progress to standard error. A command that fails exits 1, unless it says otherwise.\n")
	describeChildren(out, cli.NewRoot())
}

func describeChildren(out io.Writer, parent *cobra.Command) {
	for _, command := range parent.Commands() {
		if command.Runnable() && !command.Hidden {
			fmt.Fprintf(out, "\n## %s\n\n%s\n\n```\n%s\n", command.CommandPath(), cmp.Or(command.Long, command.Short+"."), command.UseLine())
			if command.HasAvailableFlags() {
				fmt.Fprintf(out, "\n%s", command.Flags().FlagUsages())
			}
			if command.HasExample() {
				fmt.Fprintf(out, "\nExamples:\n%s\n", command.Example)
			}
			fmt.Fprint(out, "```\n")
		}
		describeChildren(out, command)
	}
}
