package trino

// reserved lists the words that cannot be a bare name, and those that would end a clause or start another.
const reserved = `
	all alter and any array as between by case cast constraint create cross cube current_catalog current_date current_path
	current_role current_schema current_time current_timestamp current_user deallocate delete describe distinct drop else
	end escape except execute exists extract false fetch for from full group grouping having in inner insert intersect interval into is
	join json_array json_exists json_object json_query json_table json_value lateral left like limit listagg localtime
	localtimestamp match_recognize natural normalize not null offset on or order outer prepare recursive right rollup row select skip some
	table tablesample then trim true uescape union unnest using values when where window with
`
