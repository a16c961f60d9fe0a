"""Our tables, which stand beside Optuna's in one database.

They refer to a study by our own UUID and to a trial by its number. A foreign key to Optuna's tables
would make its `delete_study` do nothing, SQLite reuses ids, and a copy has other ids.
"""

from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, MetaData, String, Table, Text

metadata = MetaData()

version = Table("automl_version", metadata, Column("version", Integer, primary_key=True, autoincrement=False))

studies = Table(
    "automl_studies",
    metadata,
    Column("study", String(36), primary_key=True),
    Column("name", Text, nullable=False),
    Column("definition", Text, nullable=False),
    Column("last_run", Text, nullable=False),
    Column("result", Text),
    Column("baselines", Text),
)

workers = Table(
    "automl_workers",
    metadata,
    Column("worker", String(36), primary_key=True),
    Column("study", String(36), nullable=False),
    Column("machine", Text, nullable=False),
    Column("pid", Integer, nullable=False),
    Column("started", Double, nullable=False),
    Column("heartbeat", Double, nullable=False),  # seconds since 1970 on the database's clock, so no time zone
    Column("role", String(16), nullable=False, server_default="trains"),  # a `presence.Role`
)

# What was last asked of each study, and how that went. `queue.Entry` explains the columns.
queue = Table(
    "automl_queue",
    metadata,
    Column("study", String(36), primary_key=True),
    Column("ticket", String(36), nullable=False),
    Column("owner", Text, nullable=False),
    Column("stage", String(16), nullable=False),
    Column("cause", Text),
    Column("owes_model", Boolean, nullable=False),
    Column("trials", BigInteger),
    Column("timeout", Double),
    Column("workers", Integer),
    Column("earlier_trials", Integer, nullable=False),
    Column("seconds", Double, nullable=False),
    Column("touched", Double, nullable=False),
)

# One row for each unfinished trial that has been started. Only the holder of the token may write to it.
leases = Table(
    "automl_leases",
    metadata,
    Column("study", String(36), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("worker", String(36)),
    Column("token", String(36)),
    Column("deaths", Integer, nullable=False),  # of its workers, since its last checkpoint
)

artifacts = Table(
    "automl_artifacts",
    metadata,
    Column("study", String(36), primary_key=True),
    Column("artifact", String(36), primary_key=True),
    Column("number", Integer),
    Column("kind", String(16), nullable=False),  # an `artifacts.Kind`
    Column("size", BigInteger, nullable=False),
    Column("loss", Double),  # of a model: its score, signed so that lower is better
    Column("parameters", BigInteger),
)

# In parts, because both databases limit one value to about 1 GB.
parts = Table(
    "automl_parts",
    metadata,
    Column("study", String(36), primary_key=True),
    Column("artifact", String(36), primary_key=True),
    Column("part", Integer, primary_key=True),
    Column("content", LargeBinary, nullable=False),
)

BY_STUDY = (studies, workers, queue, leases, artifacts, parts)
