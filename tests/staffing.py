"""Staff in their roles, and history for them to read."""

import uuid

from bs4 import BeautifulSoup
from django.contrib.auth import get_user
from django.contrib.auth.models import Group, Permission, User
from django.test import Client as Browser

from access.keys import staff_caller
from access.models import Client, EndUser
from history import sessions
from history.models import Session, Turn


def in_role(*names):
    user = User.objects.create_user(f"staff-{uuid.uuid4().hex[:8]}", is_staff=True)
    user.groups.set([Group.objects.get(name=name) for name in names])
    browser = Browser()
    browser.force_login(user)
    browser.user = user
    return browser


def staff_with(*codenames):
    user = User.objects.create_user(f"staff-{User.objects.count()}", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    (browser := Browser()).force_login(user)
    return browser


def select(response, selector):
    assert response.status_code == 200
    return BeautifulSoup(response.text, "html.parser").select(selector)


def texts(response, selector):
    return [" ".join(each.get_text(" ").split()) for each in select(response, selector)]


def add_turn(question, *, session=None, client="shop", user=None, **fields):
    client = Client.objects.get_or_create(name=client)[0]
    owner = user and EndUser.objects.get_or_create(client=client, external_id=user)[0]
    row = Session.objects.get_or_create(
        client=client, external_id=session or uuid.uuid4().hex, defaults={"user": owner}
    )[0]
    row.turn_count += 1
    row.save()
    fields = {"agent": "assistant", "status": "answered", **fields}
    return Turn.objects.create(session=row, number=row.turn_count, question=question, **fields)


def stored_chat(staff, turns, **fields):
    caller = staff_caller(get_user(staff))
    caller = caller.in_session(uuid.uuid4().hex, caller.user)
    session = sessions.claim(caller, new_turns=turns).id
    said = [{"question": f"question {n}", "answer": f"answer {n}"} for n in range(1, turns + 1)]
    Turn.objects.bulk_create(
        Turn(session_id=session, number=number, agent="plain", status="answered", **text | fields)
        for number, text in enumerate(said, start=1)
    )
    return caller.session
