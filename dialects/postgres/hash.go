package postgres

// fingerprint hashes the text of a row, which tells NULL from empty text. MD5 is refused on a server in FIPS mode.
const fingerprint = `hashtextextended(CAST(ROW({*}) AS TEXT) COLLATE "C", 0)`
