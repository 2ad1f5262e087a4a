from typing import Any

from django import forms
from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from accounts.workspaces.console import RowsField, Section, Table, WorkspaceAdmin, actor_of, panel
from messaging.audience.chats import lists
from messaging.audience.chats.admin.chats import posting
from messaging.audience.chats.models import Chat, ChatList, with_can_post


class ChatListForm(forms.ModelForm):  # type: ignore[type-arg]
    chats = RowsField(lambda: Chat.objects.order_by("title"), label=_("Chats"), required=False)

    class Meta:
        fields = ["name", "chats"]


@admin.register(ChatList)
class ChatListAdmin(WorkspaceAdmin[ChatList]):
    section, icon, order = Section.AUDIENCE, "playlist_add_check", 41
    overview = can_delete = True
    form = ChatListForm
    list_display = ["name", "size", "created_at"]
    search_fields = ["name"]
    ordering = ["name"]
    empty_text = _("Save the groups and channels that you post to together under one name.")

    def get_queryset(self, request: HttpRequest) -> QuerySet[ChatList]:
        return super().get_queryset(request).annotate(size=Count("chats"))

    @admin.display(description=_("chats"), ordering="size")
    def size(self, chat_list: Any) -> int:
        return int(chat_list.size)

    @panel(_("Chats"))
    def members(self, request: HttpRequest, chat_list: ChatList) -> Table:
        chats: QuerySet[Any] = with_can_post(chat_list.chats.order_by("title"))
        rows = [[chat, chat.get_kind_display(), posting(chat.can_post)] for chat in chats]
        return Table([_("Chat"), _("Kind"), _("Status")], rows, empty=_("This list is empty."))

    def save_model(self, request: HttpRequest, obj: ChatList, form: Any, change: bool) -> None:
        lists.save(obj, chats=form.cleaned_data["chats"], by=actor_of(request))

    def delete_model(self, request: HttpRequest, obj: ChatList) -> None:
        lists.delete(obj, by=actor_of(request))
