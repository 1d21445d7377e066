package web

import (
	"net/url"
	"slices"
	"strings"

	"github.com/quern-dev/quern/compiler/spec"
)

// reference is something that a dataset reads.
type reference struct {
	// Kind is dataset, table, file, url, sql, calendar or push.
	Kind string `json:"kind"`
	// Space is set for a dataset.
	Space string `json:"space,omitempty"`
	Name  string `json:"name"`
}

// references lists the datasets that a dataset reads, and then its other sources.
func (c *call) references(dataset *spec.Dataset) []reference {
	upstream := c.version.Upstream(dataset)
	found := []reference{}
	for _, read := range upstream {
		found = append(found, reference{"dataset", read.Space.Name, read.Name.Value})
	}
	for source := range dataset.Sources() {
		other := referenceTo(source)
		isDataset := other.Kind == "table" && slices.ContainsFunc(upstream, func(read *spec.Dataset) bool { return isNamed(read, other.Name) })
		if other.Kind != "" && !isDataset && !slices.Contains(found, other) {
			other.Name = c.version.Secrets.Text(other.Name)
			found = append(found, other)
		}
	}
	return found
}

func isNamed(dataset *spec.Dataset, name string) bool {
	table := dataset.Target.Table.Value
	return slices.ContainsFunc([]string{dataset.Name.Value, dataset.ID(), table, dataset.Space.Schema.Value + "." + table},
		func(known string) bool { return strings.EqualFold(known, name) })
}

// referenceTo gives the zero reference for a union, and for a source that can only be a dataset.
func referenceTo(source *spec.Source) reference {
	elsewhere := ""
	if source.Connection.IsSet() {
		elsewhere = source.Connection.Value + ": "
	}
	switch {
	case source.Name.IsSet():
		return reference{Kind: "table", Name: source.Name.Value}
	case source.Table.IsSet():
		return reference{Kind: "table", Name: elsewhere + source.Table.Value}
	case source.SQL.IsSet():
		return reference{Kind: "sql", Name: elsewhere + strings.Join(strings.Fields(source.SQL.Value), " ")}
	case source.File != nil:
		return reference{Kind: "file", Name: source.File.Location()}
	case source.Collection != nil:
		return reference{Kind: "table", Name: source.Collection.Connection.Value + ": " + source.Collection.Name.Value}
	case source.URL != nil:
		// The rest of an address may hold a key.
		if address, err := url.Parse(source.URL.Address.Value); err == nil && address.Host != "" {
			return reference{Kind: "url", Name: address.Host}
		}
		return reference{Kind: "url", Name: "REST API"}
	case source.Calendar != nil:
		return reference{Kind: "calendar", Name: "calendar"}
	case source.Push != nil:
		return reference{Kind: "push", Name: "pushed rows"}
	}
	return reference{}
}
