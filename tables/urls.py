from django.urls import include, path

from tables.pages import definitions, grid, history, imports, rows

of_a_table = [
    path("columns", definitions.table_columns, name="table_columns"),
    path("delete", definitions.remove_table, name="table_delete"),
    path("export.csv", grid.export, {"format": "csv"}, name="table_csv"),
    path("export.xlsx", grid.export, {"format": "xlsx"}, name="table_xlsx"),
    path("rows/new", rows.new_row, name="table_new_row"),
    path("rows/<int:number>", rows.row, name="table_row"),
    path("rows/<int:number>/delete", rows.remove_row, name="table_delete_row"),
    path("changes", history.changes, name="table_changes"),
    path("changes/<int:pk>", history.change, name="table_change"),
    path("imports", imports.imports, name="table_imports"),
    path("imports/<str:pk>", imports.one_import, name="table_import"),
    path("imports/<str:pk>/rejected.csv", imports.rejected, name="table_rejected"),
]

urlpatterns = [
    path("tables", definitions.tables, name="tables"),
    # A table may be called "new".
    path("tables/-/new", definitions.new_table, name="table_new"),
    path("tables/<str:name>", grid.table, name="table"),
    path("tables/<str:name>/", include(of_a_table)),
]
