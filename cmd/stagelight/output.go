package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/stagelight/stagelight/eventlog"
	"github.com/stagelight/stagelight/report/view"
)

// output holds the flags of a command that shows a report.
type output struct {
	format view.Format
	file   string
}

func (out *output) addFlags(cmd *cobra.Command) {
	out.format = view.Text
	cmd.PersistentPreRunE = protectInputs // the root has these flags too, so every command inherits it
	addChoice(cmd, &out.format, "format", "f", "the `format` of the result", view.Formats()...)
	cmd.Flags().StringVarP(&out.file, "output", "o", "", "write the result to this `file` or address, instead of standard output")
}

// show writes a view. Inputs are the paths that the command read, which it must not write over.
func (out *output) show(cmd *cobra.Command, v view.View, inputs ...string) error {
	options := view.Options{Format: out.format}
	if out.file != "" && out.file != "-" {
		return writeFile(cmd.Context(), out.file, inputs, func(w io.Writer) error { return v.Write(w, options) })
	}
	options.Columns = out.columns(cmd)
	options.Color = options.Columns > 0 && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
	_, err := interruptible(cmd, func() (struct{}, error) { return struct{}{}, v.Write(cmd.OutOrStdout(), options) })
	return err
}

// columns is the width of the terminal that the result goes to, or 0.
func (out *output) columns(cmd *cobra.Command) int {
	if out.file != "" && out.file != "-" {
		return 0
	}
	return terminalWidth(cmd.OutOrStdout())
}

// toRegularFile reports whether the result goes to a file next to which others can be written.
func (out *output) toRegularFile() bool {
	info, err := os.Stat(out.file)
	return out.file != "" && out.file != "-" && !strings.HasPrefix(out.file, "/dev/") && (err != nil || info.Mode().IsRegular())
}

// terminalWidth is 0 for anything but a terminal.
func terminalWidth(w io.Writer) int {
	const usual = 80
	file, ok := w.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	if width, _, err := term.GetSize(int(file.Fd())); err == nil && width > 0 {
		return width
	}
	return usual
}

// writeFile puts a whole file at a path or an address, or leaves what was there. It refuses to replace one of the inputs.
func writeFile(ctx context.Context, path string, inputs []string, write func(io.Writer) error) error {
	if eventlog.IsAddress(path) {
		return writeObject(ctx, path, write)
	}
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil {
		if slices.ContainsFunc(inputs, func(input string) bool { return sameFile(path, input) }) {
			return fmt.Errorf("%s contains the log, which would be lost; write to another file", path)
		}
		if !old.Mode().IsRegular() { // such as /dev/stdout
			return fill(path, os.O_WRONLY, mode, write)
		}
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = old.Mode().Perm()
	}
	partial := filepath.Join(filepath.Dir(path), fmt.Sprintf(".%s.%d.partial", filepath.Base(path), os.Getpid()))
	err := errors.Join(fill(partial, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode, write), ctx.Err())
	if err == nil {
		err = os.Rename(partial, path)
	}
	if err == nil {
		return nil
	}
	_ = os.Remove(partial) // it may never have been made
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok && pathErr.Path == partial {
		return fmt.Errorf("cannot write %s: %w", path, pathErr.Err)
	}
	return err
}

func fill(path string, flags int, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, flags, mode)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(file)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	return errors.Join(err, file.Close())
}
