"""Checks of a store in S3 that a directory cannot stand in for."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

from lab.client import BUCKET, Client, expect

# S3 lists 1,000 objects a page. Each applied plan makes two.
PLANS_BEYOND_A_PAGE = 505
WRITERS = 8


def long_listing_is_read_whole(client: Client) -> None:
    _record_at_once(client, "long", _plans(client, "long", PLANS_BEYOND_A_PAGE))
    page = client.s3.list_objects_v2(Bucket=BUCKET, Prefix="long/runs/")
    expect("the listing has a second page", page["IsTruncated"], True)
    _expect_runs(client, "long", PLANS_BEYOND_A_PAGE)


def concurrent_records_lose_nothing(client: Client) -> None:
    plans = _plans(client, "busy", WRITERS * 3)
    # The second round is a retry, which must add no run.
    for _ in range(2):
        _record_at_once(client, "busy", plans)
        _expect_runs(client, "busy", len(plans))


def the_versions_of_a_state_are_recorded_once(client: Client) -> None:
    key = "env:/a b/app.tfstate"
    client.s3.create_bucket(Bucket="versioned")
    client.s3.put_bucket_versioning(
        Bucket="versioned", VersioningConfiguration={"Status": "Enabled"}
    )
    state = json.loads(client.lab.state_file().read_text())
    for serial in range(3):
        client.s3.put_object(
            Bucket="versioned", Key=key, Body=json.dumps(state | {"serial": serial})
        )
        client.s3.put_object(Bucket="versioned", Key=f"{key}.tflock", Body="{}")
        client.s3.delete_object(Bucket="versioned", Key=f"{key}.tflock")
    for said in ("recorded 3 snapshots", "recorded 0 snapshots; 3 already there"):
        line = client.run("record", "versions", f"s3://versioned/{key}", "--workspace", "app")
        expect("record", line, f"app: {said}\n")


def _plans(client: Client, name: str, count: int) -> list[Path]:
    paths = [client.lab.scratch / f"{name}-{hour}.json" for hour in range(count)]
    for hour, path in enumerate(paths):
        made = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=hour)
        change = {"actions": ["update"], "before": {"input": hour}, "after": {"input": hour + 1}}
        changes = [{"address": "terraform_data.release", "change": change}]
        plan = {"format_version": "1.2", "timestamp": made.isoformat(), "resource_changes": changes}
        path.write_text(json.dumps(plan))
    return paths


def _record_at_once(client: Client, store: str, plans: list[Path]) -> None:
    def record(writer: int) -> str:
        return client.run("record", store, "--applied", *plans[writer::WRITERS])

    with ThreadPoolExecutor(WRITERS) as pool:
        list(pool.map(record, range(WRITERS)))


def _expect_runs(client: Client, store: str, count: int) -> None:
    (workspace,) = client.report("history", store, "--workspace", "default")["workspaces"]
    # Only a run whose object was fetched and decoded has `recorded`.
    whole = [r for r in workspace["runs"] if r["recorded"] and r["holds"] == ["plan", "applied"]]
    expect("runs listed and read", (len(workspace["runs"]), len(whole)), (count, count))
