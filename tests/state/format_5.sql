-- A state database of format 5. Every later Sleuth must open it, so it never changes.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL,
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('5');
CREATE TABLE configs (
	tenant TEXT NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT pk_configs PRIMARY KEY (tenant)
);
INSERT INTO "configs" VALUES('"acme"','{"profile": "general"}');
CREATE TABLE conversations (
	tenant TEXT NOT NULL,
	id TEXT NOT NULL,
	repository TEXT NOT NULL,
	client TEXT NOT NULL,
	is_current BOOLEAN NOT NULL,
	title TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	updated_at DATETIME NOT NULL,
	total_messages INTEGER NOT NULL,
	summary TEXT NOT NULL,
	summarised INTEGER NOT NULL,
	evidence TEXT NOT NULL,
	CONSTRAINT pk_conversations PRIMARY KEY (tenant, id)
);
INSERT INTO "conversations" VALUES('"acme"','a92922b5c1bbf723','"/shop"','"vim"',1,'"Title"','2026-12-25 09:01:27.538073','2026-12-25 09:01:27.540385',2,'"so far"',1,'{"a":1}');
CREATE TABLE examples (
	tenant TEXT NOT NULL,
	run_id TEXT NOT NULL,
	repository TEXT NOT NULL,
	question TEXT NOT NULL,
	programs TEXT NOT NULL,
	score FLOAT NOT NULL,
	learned_at DATETIME NOT NULL,
	CONSTRAINT pk_examples PRIMARY KEY (tenant, run_id),
	CONSTRAINT fk_examples_run FOREIGN KEY(tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);
INSERT INTO "examples" VALUES('"acme"','r1','"/shop"','"?"','["print(1)"]',0.9,'2026-12-25 09:01:27.535328');
CREATE TABLE job_files (
	tenant TEXT NOT NULL,
	job_id TEXT NOT NULL,
	name TEXT NOT NULL,
	content BLOB NOT NULL,
	CONSTRAINT pk_job_files PRIMARY KEY (tenant, job_id, name),
	CONSTRAINT fk_job_files_job FOREIGN KEY(tenant, job_id) REFERENCES jobs (tenant, id) ON DELETE CASCADE
);
INSERT INTO "job_files" VALUES('"acme"','j1','results.csv',X'EFBBBF696400');
CREATE TABLE "jobs" (
	number INTEGER NOT NULL,
	tenant TEXT NOT NULL,
	id TEXT NOT NULL,
	kind TEXT NOT NULL,
	lane TEXT NOT NULL,
	waits_for BIGINT,
	payload TEXT NOT NULL,
	status TEXT NOT NULL,
	attempt INTEGER NOT NULL,
	deaths INTEGER NOT NULL,
	created_at DATETIME NOT NULL,
	ended_at DATETIME,
	last_event INTEGER,
	final TEXT,
	queue_id BIGINT,
	claim INTEGER DEFAULT '0' NOT NULL,
	rank INTEGER DEFAULT '0' NOT NULL,
	CONSTRAINT pk_jobs PRIMARY KEY (number),
	CONSTRAINT uq_jobs_id UNIQUE (tenant, id)
);
INSERT INTO "jobs" VALUES(1,'"acme"','j1','evaluation','"evaluations"',NULL,'{"version": 1}','queued',0,0,'2026-12-25 09:01:27.547723',NULL,NULL,NULL,NULL,0,0);
CREATE TABLE messages (
	tenant TEXT NOT NULL,
	conversation_id TEXT NOT NULL,
	number INTEGER NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT pk_messages PRIMARY KEY (tenant, conversation_id, number),
	CONSTRAINT fk_messages_conversation FOREIGN KEY(tenant, conversation_id) REFERENCES conversations (tenant, id) ON DELETE CASCADE
);
INSERT INTO "messages" VALUES('"acme"','a92922b5c1bbf723',1,'{"n":1}');
INSERT INTO "messages" VALUES('"acme"','a92922b5c1bbf723',2,'{"n":2}');
CREATE TABLE run_events (
	tenant TEXT NOT NULL,
	run_id TEXT NOT NULL,
	number INTEGER NOT NULL,
	body TEXT NOT NULL,
	CONSTRAINT pk_run_events PRIMARY KEY (tenant, run_id, number),
	CONSTRAINT fk_run_events_run FOREIGN KEY(tenant, run_id) REFERENCES runs (tenant, id) ON DELETE CASCADE
);
INSERT INTO "run_events" VALUES('"acme"','r1',1,'{"type":"step"}');
CREATE TABLE runs (
	tenant TEXT NOT NULL,
	id TEXT NOT NULL,
	repository TEXT NOT NULL,
	question TEXT NOT NULL,
	model TEXT,
	status TEXT NOT NULL,
	started_at DATETIME NOT NULL,
	finished_at DATETIME,
	result TEXT,
	last_event INTEGER NOT NULL, mark TEXT, alive_at DATETIME, reply_to TEXT,
	CONSTRAINT pk_runs PRIMARY KEY (tenant, id)
);
INSERT INTO "runs" VALUES('"acme"','r1','"/shop"','"a\u0000b \udce9?"',NULL,'done','2026-12-25 09:01:27.525787','2026-12-25 09:01:27.530156','{"answer":"\u4fa1\u683c"}',1,NULL,NULL,NULL);
CREATE TABLE tenant_keys (
	digest TEXT NOT NULL,
	tenant TEXT NOT NULL,
	expires_at DATETIME,
	CONSTRAINT pk_tenant_keys PRIMARY KEY (digest),
	CONSTRAINT fk_tenant_keys_tenant FOREIGN KEY(tenant) REFERENCES tenants (tenant) ON DELETE CASCADE
);
INSERT INTO "tenant_keys" VALUES('1e126732f80e104a3441cdfb2966749aedbab1886dd36df5892dddd9a19c7642','"acme"',NULL);
CREATE TABLE tenant_usage (
	tenant TEXT NOT NULL,
	minute_began DATETIME NOT NULL,
	requests INTEGER NOT NULL,
	day TEXT NOT NULL,
	tokens BIGINT NOT NULL,
	CONSTRAINT pk_tenant_usage PRIMARY KEY (tenant),
	CONSTRAINT fk_tenant_usage_tenant FOREIGN KEY(tenant) REFERENCES tenants (tenant) ON DELETE CASCADE
);
INSERT INTO "tenant_usage" VALUES('"acme"','2026-12-25 09:01:27.521646',0,'2026-12-25',5000000000);
CREATE TABLE tenants (
	tenant TEXT NOT NULL,
	uid TEXT NOT NULL,
	revision INTEGER NOT NULL,
	created_at DATETIME NOT NULL,
	terms TEXT NOT NULL,
	CONSTRAINT pk_tenants PRIMARY KEY (tenant)
);
INSERT INTO "tenants" VALUES('"acme"','2b40184865fca75c',1,'2026-12-25 09:01:27.521646','{"name": "Soci\u00e9t\u00e9 \u4fa1\u683c", "tone": "Brief; ''plain''", "repositories": [{"name": "shop", "source": "/donn\u00e9es/shop", "stored": "shop@1"}], "settings": {"max_rounds": 2}, "requests_per_minute": 5, "tokens_per_day": 10000000000}');
CREATE INDEX ix_runs_started ON runs (tenant, started_at);
CREATE INDEX ix_conversations_client ON conversations (tenant, repository, client);
CREATE INDEX ix_examples_repository ON examples (tenant, repository);
CREATE INDEX ix_runs_reply ON runs (tenant, reply_to);
CREATE INDEX ix_jobs_lane ON jobs (tenant, lane);
CREATE INDEX ix_jobs_ended ON jobs (ended_at);
COMMIT;
