package spec

import (
	"maps"
	"slices"
)

// Grants holds the grantees of each privilege, which is a keyword in lower case.
type Grants map[string][]string

var grantsForm = object[Grants]("grants", nil, privilegeKey("select"), privilegeKey("insert"), privilegeKey("update"), privilegeKey("delete"), privilegeKey("references"))

func privilegeKey(privilege string) key[Grants] {
	return optional(privilege, "The roles or users that have this privilege.", list(expanded), func(grants *Grants, names []Text) {
		if *grants == nil {
			*grants = Grants{}
		}
		(*grants)[privilege] = nil
		for _, name := range names {
			(*grants)[privilege] = append((*grants)[privilege], name.Value)
		}
	})
}

// AllGrants returns the space's grants and the dataset's own. An empty list of its own leaves out the space's.
func (d *Dataset) AllGrants() Grants {
	all := Grants{}
	maps.Copy(all, d.Space.Grants)
	for privilege, names := range d.Grants {
		all[privilege] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(all[privilege], names))))
		if names == nil {
			delete(all, privilege)
		}
	}
	return all
}
