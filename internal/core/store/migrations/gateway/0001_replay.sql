-- Times are milliseconds since 1970. A turn changes no indexed column, so that
-- each of its steps writes one page.
CREATE TABLE pc_gateway_conversations (
	id              BINARY(32)      NOT NULL PRIMARY KEY, -- a digest of the next four
	deployment      VARBINARY(1024) NOT NULL,
	principal       VARBINARY(1024) NOT NULL,
	scope_id        VARBINARY(1024) NOT NULL,
	conversation_id VARBINARY(256)  NOT NULL,
	review_at       BIGINT          NOT NULL, -- when cleanup next looks at the row
	version         BIGINT          NOT NULL,
	stamp           BIGINT          NOT NULL, -- tells apart two writers of a version
	in_flight       BIGINT          NOT NULL,
	live_until      BIGINT          NOT NULL, -- until when it counts against the caps
	block_bytes     BIGINT          NOT NULL,
	record          LONGBLOB        NOT NULL  -- the state and the anchors: no content
);

CREATE INDEX pc_gateway_conversations_principal ON pc_gateway_conversations (deployment, principal);

CREATE INDEX pc_gateway_conversations_review ON pc_gateway_conversations (review_at);

CREATE TABLE pc_gateway_replay_blocks (
	conversation BINARY(32) NOT NULL,
	anchor       BINARY(32) NOT NULL,
	version      BIGINT     NOT NULL, -- of the conversation when the block was put
	key_version  BIGINT     NOT NULL,
	sealed       LONGBLOB   NOT NULL,
	PRIMARY KEY (conversation, anchor)
);
