-- One row. Every write of the core locks it first and raises it.
CREATE TABLE pc_revision (
	id       BIGINT NOT NULL PRIMARY KEY,
	revision BIGINT NOT NULL
);

INSERT INTO pc_revision (id, revision) VALUES (1, 1);

-- Fingerprints of the keys, which are kept elsewhere. Version 0 is the stable key.
CREATE TABLE pc_keys (
	version     BIGINT     NOT NULL PRIMARY KEY,
	fingerprint BINARY(32) NOT NULL
);
