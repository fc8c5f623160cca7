"""Forms derived from JSON schemas, so that nobody types JSON."""

from studio.core.pages.schema_forms.form import SchemaForm

__all__ = ["SchemaForm"]
