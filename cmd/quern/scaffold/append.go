package scaffold

import (
	"fmt"

	"github.com/quern-dev/quern/compiler/spec"
	"github.com/quern-dev/quern/compiler/spec/yamledit"
)

// Append returns a space's file, which may be empty, with a dataset after its last. Every other line stays as it is.
func Append(content []byte, dataset Dataset) ([]byte, error) {
	result, err := yamledit.Change(content, func(d *yamledit.Document) (string, error) {
		entry := dataset.entry()
		switch datasets := d.Root.Get("datasets"); {
		case datasets.IsShared():
			return "", yamledit.ErrShared
		case len(datasets.Items()) > 0:
			return d.AddApart(datasets, entry), nil
		}
		return d.Set(d.Root, "datasets", yamledit.BlockMap{entry}), nil
	})
	if err != nil {
		return nil, err
	}
	if _, mistakes := spec.ReadSpace("space.yaml", result); len(mistakes) > 0 {
		return nil, fmt.Errorf("the dataset would not load: %s", mistakes[0].Message)
	}
	return result, nil
}
