"""A model of database grants in the Snowflake provider, versions 0.65 to 0.92.

It follows that provider's pkg/resources/database_grant.go and grant_helpers.go, and has never
been compared with Snowflake itself. The remote maps "DATABASE|PRIVILEGE" to the roles holding it.
"""

from lab.models.provider import BOOL, STRING_SET, Model, Modelled, State, identifying, optional
from lab.models.remote import Remote

ALL = "ALL PRIVILEGES"
PRIVILEGES = ["USAGE", "MODIFY", "MONITOR", "CREATE SCHEMA"]


class Named(Modelled):
    attributes = (identifying("name"), optional("comment"))

    def write(self, remote: Remote, old: State | None, new: State) -> str:
        return str(new["name"])

    def fetch(self, remote: Remote, state: State) -> State:
        return {}

    def remove(self, remote: Remote, state: State) -> None:
        pass


class Database(Named):
    name = "database"


class Role(Named):
    name = "role"


class DatabaseGrant(Modelled):
    name = "database_grant"
    attributes = (
        identifying("database_name"),
        identifying("privilege"),
        optional("roles", STRING_SET),
        optional("shares", STRING_SET),
        optional("with_grant_option", BOOL, default=False),
        optional("enable_multiple_grants", BOOL, default=False),
        optional("revert_ownership_to_role_name", default=""),
    )

    def write(self, remote: Remote, old: State | None, new: State) -> str:
        held, wanted = set(old["roles"] if old else []), set(new["roles"])
        for privilege in PRIVILEGES if new["privilege"] == ALL else [new["privilege"]]:
            key = f"{new['database_name']}|{privilege}"
            remote[key] = sorted((set(remote.get(key, [])) - (held - wanted)) | (wanted - held))
        return _grant_id(new)

    def fetch(self, remote: Remote, state: State) -> State:
        # The provider never reads ALL PRIVILEGES back, so a loss goes unseen.
        if state["privilege"] == ALL:
            return {}
        holders = remote.get(f"{state['database_name']}|{state['privilege']}", [])
        if state["enable_multiple_grants"]:
            holders = [role for role in holders if role in state["roles"]]
        return {"roles": holders, "id": _grant_id(state)}

    def remove(self, remote: Remote, state: State) -> None:
        self.write(remote, state, state | {"roles": []})


def _grant_id(state: State) -> str:
    roles = ",".join(sorted(state["roles"]))
    return f"{state['database_name']}|{state['privilege']}|false|{roles}|"


if __name__ == "__main__":
    Model("snowflake-labs/snowflake", [Database, Role, DatabaseGrant]).serve()
