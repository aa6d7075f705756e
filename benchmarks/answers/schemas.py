"""The three schemas: how each is loaded, its right queries, and which tables have many rows for one of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sql_helper.demo.shop import sample_sql

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class Child:
    """`table` has many rows for a row of `parent`: those whose `column` equals its `parent_column`."""

    parent: str
    parent_column: str
    table: str
    column: str


@dataclass(frozen=True)
class Query:
    question: str
    sql: str


@dataclass(frozen=True)
class Schema:
    name: str
    script: str
    children: Sequence[Child]

    def queries(self) -> list[Query]:
        """A file holds paragraphs: a comment with the question, then the query."""
        queries = []
        for paragraph in _read(f"queries/{self.name}.sql").strip().split("\n\n"):
            comment, _, sql = paragraph.partition("\n")
            queries.append(Query(comment.removeprefix("-- "), sql.removesuffix(";")))
        return queries


def _read(path: str) -> str:
    return (_HERE / path).read_text(encoding="utf-8")


def _script(name: str) -> str:
    return _read("schemas/pick.sql") + _read(f"schemas/{name}.sql")


# Payments are not here, since no order has more than one.
_SHOP_CHILDREN = [
    Child("customers", "customer_id", "orders", "customer_id"),
    Child("categories", "category_id", "products", "category_id"),
    Child("products", "product_id", "order_items", "product_id"),
    Child("orders", "order_id", "order_items", "order_id"),
]

_WAREHOUSE_CHILDREN = [
    Child(parent, column, table, column)
    for parent, column, table in [
        ("raw.users", "user_id", "raw.sessions"),
        ("raw.plans", "plan_id", "staging.stg_subscriptions"),
        ("raw.campaigns", "campaign_id", "staging.stg_ad_spend"),
        ("raw.campaigns", "campaign_id", "staging.stg_sessions"),
        ("raw.sessions", "session_id", "raw.events"),
        ("raw.subscriptions", "subscription_id", "raw.invoices"),
        ("raw.invoices", "invoice_id", "raw.refunds"),
        ("staging.stg_users", "user_id", "staging.stg_sessions"),
        ("staging.stg_users", "user_id", "staging.stg_invoices"),
        ("staging.stg_sessions", "session_id", "staging.stg_events"),
        ("staging.stg_subscriptions", "subscription_id", "staging.stg_invoices"),
        ("staging.stg_invoices", "invoice_id", "staging.stg_refunds"),
        ("marts.dim_countries", "country_code", "staging.stg_users"),
    ]
]

_TRACKER_CHILDREN = [
    Child("tenants", "id", "users", "tenant_id"),
    Child("tenants", "id", "projects", "tenant_id"),
    Child("tenants", "id", "invoices", "tenant_id"),
    Child("users", "id", "comments", "author_id"),
    Child("users", "id", "time_entries", "user_id"),
    Child("projects", "id", "tasks", "project_id"),
    Child("labels", "id", "task_labels", "label_id"),
    Child("tasks", "id", "comments", "task_id"),
    Child("tasks", "id", "task_labels", "task_id"),
    Child("tasks", "id", "task_status_history", "task_id"),
    Child("tasks", "id", "time_entries", "task_id"),
]

SCHEMAS = [
    Schema("shop", sample_sql(), _SHOP_CHILDREN),
    Schema("warehouse", _script("warehouse"), _WAREHOUSE_CHILDREN),
    Schema("tracker", _script("tracker"), _TRACKER_CHILDREN),
]
