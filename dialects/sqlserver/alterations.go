package sqlserver

import "github.com/quern-dev/quern/dialects"

func addAlterations(d *dialects.Dialect) {
	d.RenameTable = "EXEC sys.sp_rename {table literal}, {name literal}"
	d.RenameColumn = "EXEC sys.sp_rename {column literal}, {name literal}, N'COLUMN'"
	d.MoveTable, d.DropColumn, d.Annotations = moveTable, dropColumn, annotations
	d.ListViews = listViews
}

const listViews = `SELECT s.name AS schema_name, v.name AS view_name, m.definition
FROM sys.views AS v WITH (NOLOCK)
JOIN sys.schemas AS s WITH (NOLOCK) ON s.schema_id = v.schema_id
JOIN sys.sql_modules AS m WITH (NOLOCK) ON m.object_id = v.object_id`

// dropColumn first drops the column's default, whose name the server chose.
const dropColumn = `DECLARE @drop NVARCHAR(MAX) = (SELECT N'ALTER TABLE ' + {table literal} + N' DROP CONSTRAINT ' + QUOTENAME(name)
  FROM sys.default_constraints WITH (NOLOCK)
  WHERE parent_object_id = OBJECT_ID({table literal}) AND parent_column_id = COLUMNPROPERTY(OBJECT_ID({table literal}), {name literal}, 'ColumnId'));
IF @drop IS NOT NULL EXEC (@drop);
ALTER TABLE {table} DROP COLUMN {column}`

// The statement that gives a row of sys.database_permissions back, in the parts before and after its object's name.
// State R is a column's exception from what its table allows.
const (
	permissionHead = `CASE state WHEN 'D' THEN N'DENY ' WHEN 'R' THEN N'REVOKE ' ELSE N'GRANT ' END + permission_name COLLATE DATABASE_DEFAULT + N' ON '`
	permissionTail = `ISNULL(N' (' + QUOTENAME(COL_NAME(major_id, minor_id)) + N')', N'') + N' TO ' + QUOTENAME(USER_NAME(grantee_principal_id))
    + CASE state WHEN 'W' THEN N' WITH GRANT OPTION' ELSE N'' END`
)

// moveTable gives back the permissions that TRANSFER drops. The new name is known only after it, and so is marked at first.
const moveTable = `DECLARE @id int = OBJECT_ID({table literal});
DECLARE @grants NVARCHAR(MAX) = (SELECT STRING_AGG(CAST(` + permissionHead + ` AS NVARCHAR(MAX)) + N'quern_moved_7f3c9e51'
    + ` + permissionTail + `, N'; ') WITHIN GROUP (ORDER BY minor_id)
  FROM sys.database_permissions WITH (NOLOCK) WHERE class = 1 AND major_id = @id);
ALTER SCHEMA {schema} TRANSFER {table};
SET @grants = REPLACE(@grants, N'quern_moved_7f3c9e51', QUOTENAME(OBJECT_SCHEMA_NAME(@id)) + N'.' + QUOTENAME(OBJECT_NAME(@id)));
IF @grants IS NOT NULL EXEC (@grants)`

// annotations gives the permissions, the table's before its columns', and the extended properties, such as descriptions.
// A view that is only replaced keeps its properties, and adding one twice is an error.
const annotations = `SELECT part, statement
FROM (VALUES (QUOTENAME({schema}) + N'.' + QUOTENAME({name}))) AS old (name)
CROSS APPLY (
  SELECT minor_id, COL_NAME(major_id, minor_id), ` + permissionHead + ` + old.name
    + ` + permissionTail + `
  FROM sys.database_permissions WITH (NOLOCK) WHERE class = 1 AND major_id = OBJECT_ID(old.name)
  UNION ALL
  SELECT minor_id, COL_NAME(major_id, minor_id), CONCAT(
    N'IF NOT EXISTS (SELECT 1 FROM sys.fn_listextendedproperty(', given.name, N', ', given.place, N'))',
    N' EXEC sys.sp_addextendedproperty ', given.name, N', N''', REPLACE(CAST(value AS NVARCHAR(MAX)), N'''', N''''''), N''', ', given.place)
  FROM sys.extended_properties AS property WITH (NOLOCK)
  CROSS APPLY (VALUES (N'N' + QUOTENAME(property.name, ''''), CONCAT(
    N'N''SCHEMA'', N', QUOTENAME({schema}, ''''), N', N''{kind}'', N', QUOTENAME({name}, ''''),
    ISNULL(N', N''COLUMN'', N' + QUOTENAME(COL_NAME(major_id, minor_id), ''''), N', NULL, NULL')))) AS given (name, place)
  WHERE class = 1 AND major_id = OBJECT_ID(old.name)
) AS kept (number, part, statement)
ORDER BY number OFFSET 0 ROWS`
