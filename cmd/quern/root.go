package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/quern-dev/quern/compiler/diag"
	"github.com/quern-dev/quern/compiler/spec"
)

// The groups that the help lists commands in.
const (
	groupBuild   = "build"
	groupInspect = "inspect"
	groupEdit    = "edit"
)

var commands []func(*app) *cobra.Command

// register adds a command. Each command's file calls it from init.
func register(command func(*app) *cobra.Command) { commands = append(commands, command) }

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "quern",
		Short: "Compile datasets described in YAML to SQL, and run them inside the database",
		Long: `Quern compiles datasets described in YAML to SQL, and runs them inside
PostgreSQL, MySQL, MariaDB, SQL Server, Snowflake, Trino or the built-in DuckDB.

Exit status: 0 done; 1 the run failed; 2 the project or the call is invalid, and
nothing ran; 3 another run holds a target; 130 or 143 interrupted.`,
		Example: `  quern init shop && cd shop
  quern run
  quern sql shop.order_lines`,
		Version:       versionName(),
		Args:          noSubcommand,
		RunE:          showHelp,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetArgs(a.args)
	root.SetOut(a.out)
	root.SetErr(a.err)
	root.SetVersionTemplate("quern {{.Version}}\n")
	root.SetFlagErrorFunc(usageError)
	root.PersistentFlags().StringVarP(&a.dir, "project", "C", "", "the project's `DIR` (default: the current folder)")
	root.PersistentFlags().StringVar(&a.environment, "env", "", "the `NAME` of an environment in quern.yaml (default: $QUERN_ENV)")
	root.AddGroup(
		&cobra.Group{ID: groupBuild, Title: "Build and run:"},
		&cobra.Group{ID: groupInspect, Title: "Look at SQL, rows and runs:"},
		&cobra.Group{ID: groupEdit, Title: "Edit a project:"},
	)
	for _, command := range commands {
		root.AddCommand(command(a))
	}
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, builtIn := range root.Commands() {
		switch builtIn.Name() {
		case "completion":
			explainCompletion(builtIn)
		case "help":
			builtIn.Example = "  quern help run"
		}
	}
	_ = root.RegisterFlagCompletionFunc("env", a.completer(func(project *spec.Project) []string { return project.Environments }))
	_ = root.MarkPersistentFlagDirname("project")
	return root
}

func showHelp(cmd *cobra.Command, _ []string) error { return cmd.Help() }

// usageError adds the way to call a command to what is wrong with this call.
func usageError(cmd *cobra.Command, err error) error {
	return invalid("%w\n  usage: %s\n  see `%s --help`", err, cmd.UseLine(), cmd.CommandPath())
}

// noSubcommand refuses the word that should have named one of a command's own commands.
func noSubcommand(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	var names []string
	for _, child := range cmd.Commands() {
		names = append(names, child.Name())
	}
	hint := "see `" + cmd.CommandPath() + " --help`"
	if closest := diag.Closest(args[0], names); closest != "" {
		hint = "did you mean `" + cmd.CommandPath() + " " + closest + "`?"
	}
	return invalid("unknown command %q\n  hint: %s", args[0], hint)
}

// arguments accepts the required arguments, which it names when they are missing, and some optional ones.
func arguments(optional int, required ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < len(required) {
			return usageError(cmd, fmt.Errorf("%s is missing", required[len(args)]))
		}
		if most := len(required) + optional; len(args) > most {
			return usageError(cmd, fmt.Errorf("unexpected argument %q", args[most]))
		}
		return nil
	}
}
