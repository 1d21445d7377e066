package snowflaketest

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// account is the little that the server remembers: its schemas, its tables of locks and a count of transactions.
type account struct {
	schemas map[string]bool
	// locks holds each lock's holder, by schema and name. No lock expires.
	locks        map[string]map[string]string
	transactions int
}

var (
	schemaStatement = regexp.MustCompile(`^(CREATE|DROP|USE) SCHEMA (?:IF NOT EXISTS )?(?:"\w+"\.)?"?(\w+)`)
	lockTable       = regexp.MustCompile(`"(\w+)"\."QUERN_LOCKS"`)
	lockHolder      = regexp.MustCompile(`holder (?:=|<>) '(\w+)'`)
	lockList        = regexp.MustCompile(`(?:lock_name IN|FROM \(VALUES) (.*)`)
	literal         = regexp.MustCompile(`'((?:[^']|'')*)'`)
)

// Missing is the error for an object that does not exist.
func Missing(name string) *Reply {
	return Failure(2003, "42S02", "SQL compilation error: Object '"+name+"' does not exist or not authorized.")
}

func (a *account) answer(login *Login, sql string) *Reply {
	if parts := schemaStatement.FindStringSubmatch(sql); parts != nil {
		if parts[1] == "DROP" {
			delete(a.schemas, parts[2])
			delete(a.locks, parts[2])
		} else {
			a.schemas[parts[2]], login.Schema = true, parts[2]
		}
	} else if table := lockTable.FindStringSubmatch(sql); table != nil {
		return a.answerLocks(table[1], sql)
	}
	switch {
	case strings.HasPrefix(sql, "SELECT CURRENT_VERSION()"):
		return Texts([]string{"9.30.0", login.Database, login.Schema})
	case sql == `SHOW TERSE SCHEMAS IN DATABASE "DB"`:
		return Named([]string{"name"}, slices.Collect(slices.Chunk(slices.Sorted(maps.Keys(a.schemas)), 1))...)
	case sql == "BEGIN":
		a.transactions++
		login.transaction = a.transactions
	case sql == "SELECT CURRENT_TRANSACTION()":
		return Texts([]string{fmt.Sprint(login.transaction)})
	}
	return &Reply{}
}

func column(texts []string) *Reply { return Texts(slices.Collect(slices.Chunk(texts, 1))...) }

func (a *account) answerLocks(schema, sql string) *Reply {
	if strings.HasPrefix(sql, "CREATE") && a.schemas[schema] && a.locks[schema] == nil {
		a.locks[schema] = map[string]string{}
	}
	locks := a.locks[schema]
	if locks == nil {
		return Missing(schema + ".QUERN_LOCKS")
	}
	holder, names := "", slices.Sorted(maps.Keys(locks))
	if found := lockHolder.FindStringSubmatch(sql); found != nil {
		holder = found[1]
	}
	if list := lockList.FindStringSubmatch(sql); list != nil {
		names = nil
		for _, name := range literal.FindAllStringSubmatch(list[1], -1) {
			names = append(names, name[1])
		}
	}
	var free, own, others []string
	for _, name := range names {
		switch locks[name] {
		case "":
			free = append(free, name)
		case holder:
			own = append(own, name)
		default:
			others = append(others, name)
		}
	}
	switch verb, _, _ := strings.Cut(sql, " "); {
	case verb == "MERGE":
		for _, name := range free {
			locks[name] = holder
		}
		return Count("number of rows inserted", len(free))
	case verb == "UPDATE":
		return Count("number of rows updated", len(own))
	case verb == "DELETE":
		maps.DeleteFunc(locks, func(name, _ string) bool { return slices.Contains(own, name) })
	case strings.HasPrefix(sql, "SELECT COUNT(*)"):
		return column(free)
	case verb == "SELECT":
		return column(others)
	}
	return &Reply{}
}
