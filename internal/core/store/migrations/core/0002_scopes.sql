-- An id of 256 characters takes up to 1024 bytes. A column named body holds JSON.

-- written is the database revision of the last change, by which servers catch up.
CREATE TABLE pc_scopes (
	scope_id        VARBINARY(1024) NOT NULL PRIMARY KEY,
	body            LONGTEXT        NOT NULL,
	written         BIGINT          NOT NULL,
	creation_key    BINARY(32)      NOT NULL,
	creation_digest VARBINARY(64)   NOT NULL
);
CREATE INDEX pc_scopes_written ON pc_scopes (written);
CREATE UNIQUE INDEX pc_scopes_creation ON pc_scopes (creation_key);

-- The Scope that the first start made, and the host's default.
CREATE TABLE pc_scope_settings (
	name     VARBINARY(32)   NOT NULL PRIMARY KEY,
	scope_id VARBINARY(1024) NOT NULL
);

CREATE TABLE pc_scope_bindings (
	integration VARBINARY(512)  NOT NULL,
	kind        VARBINARY(256)  NOT NULL,
	external_id VARBINARY(1024) NOT NULL,
	scope_id    VARBINARY(1024) NOT NULL,
	PRIMARY KEY (integration, kind, external_id)
);

CREATE TABLE pc_sources (
	scope_id  VARBINARY(1024) NOT NULL,
	source_id VARBINARY(1024) NOT NULL,
	ordinal   BIGINT          NOT NULL,
	digest    VARBINARY(64)   NOT NULL,
	body      LONGTEXT        NOT NULL,
	PRIMARY KEY (scope_id, ordinal)
);
CREATE UNIQUE INDEX pc_sources_id ON pc_sources (scope_id, source_id);

-- The immutable revisions of every family. ordinal counts them within a Scope and family.
CREATE TABLE pc_artifacts (
	scope_id    VARBINARY(1024) NOT NULL,
	family      VARBINARY(128)  NOT NULL,
	artifact_id VARBINARY(128)  NOT NULL,
	revision    BIGINT          NOT NULL,
	ordinal     BIGINT          NOT NULL,
	body        LONGTEXT        NOT NULL,
	PRIMARY KEY (scope_id, family, artifact_id, revision)
);
CREATE UNIQUE INDEX pc_artifacts_ordinal ON pc_artifacts (scope_id, family, ordinal);

-- One row for each change of a memory entry, so that a revision costs only what
-- it changes. A row describes its entry from revision up to, not including,
-- replaced. active_digest is set while the row is the entry's last and is active.
CREATE TABLE pc_memory (
	scope_id      VARBINARY(1024) NOT NULL,
	revision      BIGINT          NOT NULL,
	ordinal       BIGINT          NOT NULL,
	replaced      BIGINT          NOT NULL,
	op            VARBINARY(16)   NOT NULL,
	entry_id      VARBINARY(128)  NOT NULL,
	version       BIGINT          NOT NULL,
	version_id    VARBINARY(128)  NOT NULL,
	previous_id   VARBINARY(128),
	kind          VARBINARY(512)  NOT NULL,
	content       LONGTEXT        NOT NULL,
	reason        LONGTEXT,
	active_digest BINARY(32),
	PRIMARY KEY (scope_id, revision, ordinal)
);
CREATE INDEX pc_memory_entry ON pc_memory (scope_id, entry_id, replaced);
CREATE INDEX pc_memory_active ON pc_memory (scope_id, active_digest);

CREATE TABLE pc_candidates (
	scope_id     VARBINARY(1024) NOT NULL,
	ordinal      BIGINT          NOT NULL,
	candidate_id VARBINARY(128)  NOT NULL,
	family       VARBINARY(128)  NOT NULL,
	status       VARBINARY(16)   NOT NULL,
	body         LONGTEXT        NOT NULL,
	PRIMARY KEY (scope_id, ordinal)
);
CREATE UNIQUE INDEX pc_candidates_id ON pc_candidates (scope_id, candidate_id);

-- What a Scope has received. source_digest stands for the source's address.
CREATE TABLE pc_publications (
	scope_id      VARBINARY(1024) NOT NULL,
	ordinal       BIGINT          NOT NULL,
	key_digest    VARBINARY(64)   NOT NULL,
	source_digest VARBINARY(64)   NOT NULL,
	body          LONGTEXT        NOT NULL,
	PRIMARY KEY (scope_id, ordinal)
);
CREATE UNIQUE INDEX pc_publications_key ON pc_publications (scope_id, key_digest);
CREATE INDEX pc_publications_source ON pc_publications (scope_id, source_digest);

CREATE TABLE pc_recall_days (
	scope_id        VARBINARY(1024) NOT NULL,
	utc_day         VARBINARY(10)   NOT NULL,
	preparations    BIGINT          NOT NULL,
	ready           BIGINT          NOT NULL,
	baseline_tokens BIGINT          NOT NULL,
	recalled_tokens BIGINT          NOT NULL,
	PRIMARY KEY (scope_id, utc_day)
);
