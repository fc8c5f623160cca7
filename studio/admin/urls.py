from django.urls import path

from studio.admin.audit_log import views as audit_log
from studio.admin.defaults import views as defaults
from studio.admin.members import views as members
from studio.admin.secrets import views as secrets
from studio.admin.skills import views as skills
from studio.admin.spend import views as spend

urlpatterns = [
    path("defaults", defaults.org_defaults, name="org_defaults"),
    path("members", members.members, name="members"),
    path("members/invite", members.invite_member, name="invite_member"),
    path("members/<int:member_id>", members.edit_member, name="member"),
    path("members/<int:member_id>/remove", members.remove, name="remove_member"),
    path("members/invitations/<int:invitation_id>/withdraw", members.withdraw, name="withdraw_invitation"),
    path("skills", skills.skills, name="skills"),
    path("skills/new", skills.edit_skill, name="new_skill"),
    path("skills/<int:skill_id>", skills.skill, name="skill"),
    path("skills/<int:skill_id>/edit", skills.edit_skill, name="edit_skill"),
    path("skills/<int:skill_id>/delete", skills.remove, name="delete_skill"),
    path("secrets", secrets.secrets, name="secrets"),
    path("secrets/-/new", secrets.new_secret, name="secret_new"),
    path("secrets/<slug:name>", secrets.secret, name="secret"),
    path("secrets/<slug:name>/delete", secrets.remove, name="secret_delete"),
    path("spend", spend.spend, name="spend"),
    path("spend/caps/<slug:slug>", spend.case_cap, name="spend_cap"),
    path("audit", audit_log.audit_log, name="audit_log"),
    path("audit/export", audit_log.export, name="export_audit_log"),
]
