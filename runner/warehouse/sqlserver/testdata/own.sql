SET XACT_ABORT, ANSI_NULLS, ANSI_PADDING, ANSI_WARNINGS, ANSI_NULL_DFLT_ON, ARITHABORT, CONCAT_NULL_YIELDS_NULL, QUOTED_IDENTIFIER ON;
SET NUMERIC_ROUNDABORT, IMPLICIT_TRANSACTIONS, NOCOUNT OFF;
SET LANGUAGE us_english;
SET DATEFORMAT ymd;
SET DATEFIRST 1;
SET TEXTSIZE 2147483647;
SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
SET LOCK_TIMEOUT 60000;
SELECT CASE WHEN CAST(SERVERPROPERTY('EngineEdition') AS int) IN (5, 8, 12) THEN N'16.0'
    ELSE CAST(SERVERPROPERTY('ProductVersion') AS nvarchar(128)) END,
  SCHEMA_NAME(), CAST(DATABASEPROPERTYEX(DB_NAME(), 'Collation') AS nvarchar(128)), DB_NAME(),
  (SELECT compatibility_level FROM sys.databases WITH (NOLOCK) WHERE name = DB_NAME()),
  (SELECT CAST(is_read_committed_snapshot_on AS int) FROM sys.databases WITH (NOLOCK) WHERE name = DB_NAME());
GO
DECLARE @taken int = 0, @status int = 0;
IF @status >= 0 EXEC @status = sys.sp_getapplock @Resource = N'quern_4c3be4f65d3bf0dd255c61f025a56d00a9c6b351', @LockOwner = 'Session', @LockMode = 'Exclusive', @LockTimeout = 0;
IF @status >= 0 SET @taken += 1;
IF @status >= 0 EXEC @status = sys.sp_getapplock @Resource = N'quern_2492d0e48f4ad61a87955b307e3e29de80fd534c', @LockOwner = 'Session', @LockMode = 'Exclusive', @LockTimeout = 0;
IF @status >= 0 SET @taken += 1;
SELECT @taken;
GO
SELECT name FROM sys.schemas WITH (NOLOCK) ORDER BY name;
GO
SELECT o.name, CASE WHEN o.type = 'V' THEN 1 ELSE 0 END,
  CASE WHEN t.is_external = 0 AND t.is_memory_optimized = 0 AND t.temporal_type = 0
    AND t.is_replicated = 0 AND t.is_merge_published = 0 AND t.is_tracked_by_cdc = 0
    AND NOT EXISTS (SELECT 1 FROM sys.indexes AS i WITH (NOLOCK)
      JOIN sys.partition_schemes AS p WITH (NOLOCK) ON p.data_space_id = i.data_space_id WHERE i.object_id = o.object_id)
    AND NOT EXISTS (SELECT 1 FROM sys.security_predicates AS p WITH (NOLOCK) WHERE p.target_object_id = o.object_id)
    THEN 1 ELSE 0 END,
  0
FROM sys.objects AS o WITH (NOLOCK)
LEFT JOIN sys.tables AS t WITH (NOLOCK) ON t.object_id = o.object_id
WHERE o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM sys.schemas WITH (NOLOCK) WHERE CAST(name AS varbinary(256)) = CAST(N'it''s' AS varbinary(8000)));
GO
SELECT o.name, c.name, CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, c.is_identity,
  CASE WHEN c.is_computed = 1 OR c.generated_always_type > 0 OR c.system_type_id = 189 THEN 1 ELSE 0 END,
  t.name, c.max_length, c.precision, c.scale, c.collation_name, c.is_sparse,
  CASE WHEN c.is_masked = 1 THEN (SELECT m.masking_function FROM sys.masked_columns AS m WITH (NOLOCK)
    WHERE m.object_id = c.object_id AND m.column_id = c.column_id) END
FROM sys.objects AS o WITH (NOLOCK)
JOIN sys.columns AS c WITH (NOLOCK) ON c.object_id = o.object_id AND c.is_hidden = 0
LEFT JOIN sys.types AS t WITH (NOLOCK) ON t.user_type_id = CASE WHEN c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END
WHERE o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM sys.schemas WITH (NOLOCK) WHERE CAST(name AS varbinary(256)) = CAST(N'it''s' AS varbinary(8000)))
ORDER BY o.object_id, c.column_id;
GO
SELECT o.name, i.name, c.name, CASE WHEN i.is_unique = 1 AND i.ignore_dup_key = 0 THEN 1 ELSE 0 END
FROM sys.objects AS o WITH (NOLOCK)
JOIN sys.indexes AS i WITH (NOLOCK) ON i.object_id = o.object_id AND i.has_filter = 0 AND i.is_disabled = 0 AND i.is_hypothetical = 0
JOIN sys.index_columns AS k WITH (NOLOCK) ON k.object_id = i.object_id AND k.index_id = i.index_id AND k.key_ordinal > 0
JOIN sys.columns AS c WITH (NOLOCK) ON c.object_id = k.object_id AND c.column_id = k.column_id
WHERE o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM sys.schemas WITH (NOLOCK) WHERE CAST(name AS varbinary(256)) = CAST(N'it''s' AS varbinary(8000)))
ORDER BY o.object_id, i.is_primary_key DESC, i.index_id, k.key_ordinal;
GO
SELECT o.name, t.name
FROM sys.objects AS o WITH (NOLOCK)
JOIN sys.triggers AS t WITH (NOLOCK) ON t.parent_id = o.object_id AND t.parent_class = 1
WHERE o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM sys.schemas WITH (NOLOCK) WHERE CAST(name AS varbinary(256)) = CAST(N'it''s' AS varbinary(8000)))
ORDER BY t.name;
GO
SELECT o.name, CASE WHEN f.delete_referential_action > 0 AND f.is_disabled = 0 THEN 1 ELSE 0 END
FROM sys.objects AS o WITH (NOLOCK)
JOIN sys.foreign_keys AS f WITH (NOLOCK) ON f.referenced_object_id = o.object_id
WHERE o.type IN ('U', 'V') AND o.schema_id IN (
  SELECT schema_id FROM sys.schemas WITH (NOLOCK) WHERE CAST(name AS varbinary(256)) = CAST(N'it''s' AS varbinary(8000)));
GO
EXEC sys.sp_describe_first_result_set @tsql = N'SELECT a FROM t WHERE b = N''x''';
GO
EXEC sys.sp_describe_first_result_set @tsql = N'SELECT missing';
GO
-- begin
GO
SELECT o.name, c.name, CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, c.is_identity,
  CASE WHEN c.is_computed = 1 OR c.generated_always_type > 0 OR c.system_type_id = 189 THEN 1 ELSE 0 END,
  t.name, c.max_length, c.precision, c.scale, c.collation_name, c.is_sparse,
  CASE WHEN c.is_masked = 1 THEN (SELECT m.masking_function FROM sys.masked_columns AS m WITH (NOLOCK)
    WHERE m.object_id = c.object_id AND m.column_id = c.column_id) END
FROM sys.objects AS o WITH (NOLOCK)
JOIN sys.columns AS c WITH (NOLOCK) ON c.object_id = o.object_id AND c.is_hidden = 0
LEFT JOIN sys.types AS t WITH (NOLOCK) ON t.user_type_id = CASE WHEN c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END
WHERE o.object_id = OBJECT_ID(N'[my]]schema].[t]')
ORDER BY o.object_id, c.column_id;
GO
SET XACT_ABORT OFF;
GO
SET FMTONLY ON
GO
select * from [my]]schema].[t] SET FMTONLY OFF
GO
-- INSERT BULK [my]]schema].[t] ([id] int, [name] nvarchar(max)) WITH (CHECK_CONSTRAINTS,FIRE_TRIGGERS,KEEP_NULLS)
GO
-- bulk rows
GO
SET FMTONLY OFF;
SET XACT_ABORT ON;
IF XACT_STATE() <> 1 THROW 50000, N'The transaction has ended.', 1;
GO
-- commit
GO
-- begin
GO
SELECT o.name, c.name, CASE WHEN c.is_nullable = 0 THEN 1 ELSE 0 END, c.is_identity,
  CASE WHEN c.is_computed = 1 OR c.generated_always_type > 0 OR c.system_type_id = 189 THEN 1 ELSE 0 END,
  t.name, c.max_length, c.precision, c.scale, c.collation_name, c.is_sparse,
  CASE WHEN c.is_masked = 1 THEN (SELECT m.masking_function FROM tempdb.sys.masked_columns AS m WITH (NOLOCK)
    WHERE m.object_id = c.object_id AND m.column_id = c.column_id) END
FROM tempdb.sys.objects AS o WITH (NOLOCK)
JOIN tempdb.sys.columns AS c WITH (NOLOCK) ON c.object_id = o.object_id AND c.is_hidden = 0
LEFT JOIN tempdb.sys.types AS t WITH (NOLOCK) ON t.user_type_id = CASE WHEN c.system_type_id = 240 THEN c.user_type_id ELSE c.system_type_id END
WHERE o.object_id = OBJECT_ID(N'tempdb..[#t]')
ORDER BY o.object_id, c.column_id;
GO
SET XACT_ABORT OFF;
GO
SET FMTONLY ON
GO
select * from [#t] SET FMTONLY OFF
GO
-- INSERT BULK [#t] ([id] int, [name] nvarchar(max)) WITH (CHECK_CONSTRAINTS,FIRE_TRIGGERS,KEEP_NULLS)
GO
-- bulk rows
GO
SET FMTONLY OFF;
SET XACT_ABORT ON;
IF XACT_STATE() <> 1 THROW 50000, N'The transaction has ended.', 1;
GO
-- rollback
GO
SET FMTONLY OFF;
SET XACT_ABORT ON;
GO
EXEC sys.sp_releaseapplock @Resource = N'quern_4c3be4f65d3bf0dd255c61f025a56d00a9c6b351', @LockOwner = 'Session';
EXEC sys.sp_releaseapplock @Resource = N'quern_2492d0e48f4ad61a87955b307e3e29de80fd534c', @LockOwner = 'Session';
GO
-- close
