from django import forms
from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from studio.admin.skills.library import MAX_INSTRUCTIONS, add_skill, delete_skill, rewrite_skill
from studio.core.orgs.access import PageRequest, requires
from studio.core.pages.forms import Form, errors_on, posted, render_form
from studio.core.pages.pagination import paginate


class InstructionsForm(Form):
    instructions = forms.CharField(
        max_length=MAX_INSTRUCTIONS,
        help_text="Write as you would for a new colleague. The text is sent with every model call, so short is cheap.",
        widget=forms.Textarea({"rows": 14}),
    )


class SkillForm(InstructionsForm):
    name = forms.CharField(max_length=60, help_text="Cases pick a skill by this name, so it cannot be changed later.")

    field_order = ["name", "instructions"]


@requires("view")
def skills(request: PageRequest) -> HttpResponse:
    return render(request, "admin/skills.html", {"page": paginate(request, request.member.org.skills.all())})


@requires("view")
def skill(request: PageRequest, skill_id: int) -> HttpResponse:
    return render(request, "admin/skill.html", {"skill": get_object_or_404(request.member.org.skills, pk=skill_id)})


@requires("administer")
def edit_skill(request: PageRequest, skill_id: int | None = None) -> HttpResponse:
    admin = request.member
    old = None if skill_id is None else get_object_or_404(admin.org.skills, pk=skill_id)
    form = InstructionsForm(posted(request), initial=vars(old)) if old else SkillForm(posted(request))
    if form.is_valid():
        with errors_on(form):
            saved = rewrite_skill(admin, old, **form.cleaned_data) if old else add_skill(admin, **form.cleaned_data)
            messages.success(request, "Saved. It applies from the next run.")
            return redirect("skill", saved.pk)
    return render_form(request, "admin/skill_form.html", {"form": form, "skill": old})


@require_POST
@requires("administer")
def remove(request: PageRequest, skill_id: int) -> HttpResponse:
    old = get_object_or_404(request.member.org.skills, pk=skill_id)
    delete_skill(request.member, old)
    messages.success(request, f"“{old.name}” is deleted.")
    return redirect("skills")
