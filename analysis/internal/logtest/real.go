package logtest

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stagelight/stagelight/analysis/model"
	"github.com/stagelight/stagelight/eventlog"
)

// checkout is the top folder of the repository. A test runs in its package's folder, somewhere beneath it.
func checkout(t testing.TB) string {
	t.Helper()
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, missing := os.Stat(filepath.Join(dir, "go.mod")); missing == nil {
			return dir
		}
	}
	t.Fatalf("no folder above the test holds go.mod (%v)", err)
	return ""
}

// Recorded reads a log of testdata/logs.
func Recorded(t testing.TB, name string) *model.Application {
	t.Helper()
	return Open(t, filepath.Join(checkout(t), "testdata", "logs", name))
}

// Altered reads a log of testdata/logs with one text in place of another, to make a near miss of it.
func Altered(t testing.TB, name, old, replacement string) *model.Application {
	t.Helper()
	logs, err := eventlog.Find(filepath.Join(checkout(t), "testdata", "logs", name))
	var text bytes.Buffer
	if err == nil {
		_, err = logs[0].ReadParts(t.Context(), nil, func(_ string, part io.Reader) error {
			_, err := text.ReadFrom(part)
			return err
		})
	}
	if err != nil || !strings.Contains(text.String(), old) {
		t.Fatalf("%s does not hold %q (%v)", name, old, err)
	}
	logs, err = eventlog.FromReader(name, strings.NewReader(strings.ReplaceAll(text.String(), old, replacement)))
	return load(t, logs, err)
}

// Open reads the log at a path.
func Open(t testing.TB, path string) *model.Application {
	t.Helper()
	logs, err := eventlog.Find(path)
	return load(t, logs, err)
}

// Shared is a path in ../shared. It skips the test if there is nothing there.
func Shared(t testing.TB, names ...string) string {
	t.Helper()
	path := filepath.Join(checkout(t), "..", "shared", filepath.Join(names...))
	if _, err := os.Stat(path); err != nil {
		t.Skipf("there is no %s beside the checkout", filepath.Join("..", "shared", filepath.Join(names...)))
	}
	return path
}

// SharedLogs lists the folders of logs in ../shared. It skips the test if there are none.
func SharedLogs(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(Shared(t), "*", "logs", "*"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

func load(t testing.TB, logs []*eventlog.Log, err error) *model.Application {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	log, _, err := eventlog.Pick(logs, "")
	if err != nil {
		t.Fatal(err)
	}
	app, err := model.Load(t.Context(), log, eventlog.ReadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	return app
}
