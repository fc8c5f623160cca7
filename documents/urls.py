from django.urls import path

from documents import pages, pages_edit

urlpatterns = [
    path("documents", pages.document_list, name="documents"),
    path("documents/upload", pages_edit.document_upload, name="document_upload"),
    path("documents/<id>", pages.document_preview, name="document"),
    path("documents/<id>/rows", pages.document_rows, name="document_rows"),
    path("documents/<id>/skipped", pages.document_remarks, {"which": "skipped"}, name="document_skipped"),
    path("documents/<id>/flagged", pages.document_remarks, {"which": "flagged"}, name="document_flagged"),
    path("documents/<id>/versions", pages.document_versions, name="document_versions"),
    path("documents/<id>/download", pages.document_download, name="document_download"),
    path("documents/<id>/upload", pages_edit.document_upload, name="document_replace"),
    path("documents/<id>/answer", pages_edit.document_answer, name="document_answer"),
    path("documents/<id>/corrections", pages_edit.document_corrections, name="document_corrections"),
    path("documents/<id>/tags", pages_edit.document_tags, name="document_tags"),
    path("documents/<id>/archive", pages_edit.document_archive, name="document_archive"),
]
