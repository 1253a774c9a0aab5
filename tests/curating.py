"""Using the skills' admin as a browser would: read a page's form, change it, send it."""

from bs4 import BeautifulSoup
from django.contrib.auth.models import Permission, User
from django.test import Client
from django.urls import reverse

from skills.models import Skill

QUESTIONS = [
    {"query": "주차비가 얼마죠", "skill": "parking"},
    {"query": "주차장 위치 알려줘", "skill": "parking"},
    {"query": "점심 메뉴 알려줘", "skill": "lunch"},
    {"query": "상여금 언제 들어와", "skill": "payslip"},
    {"query": "zebra crossing", "skill": None},
]


def url(page, *args, **query):
    return reverse(f"admin:skills_skill_{page}", args=args, query=query)


def pk(name):
    return Skill.objects.get(name=name).pk


def text_of(response, selector="#main"):
    found = BeautifulSoup(response.text, "html.parser").select(selector)
    return " ".join(" ".join(each.get_text() for each in found).split())


def values_in(response, selector):
    values = {}
    for field in BeautifulSoup(response.text, "html.parser").select(f"{selector} [name]"):
        if field.name == "textarea":
            values[field["name"]] = field.text.replace("\n", "\r\n")
        elif field.name == "select":
            values[field["name"]] = [option["value"] for option in field.select("[selected]")]
        elif field.get("type") not in ("checkbox", "file") and not field.get("form"):
            values[field["name"]] = field.get("value", "")
    return values


def opened(browser, name):
    """The address of a skill's page, and what its form holds."""
    address = url("change", pk(name))
    return address, values_in(browser.get(address), "#skill_form")


def edit(browser, name, /, **changes):
    address, values = opened(browser, name)
    return browser.post(address, values | changes, follow=True)


def go_on(browser, review, **more):
    """Press the button on a page that shows the check."""
    address = BeautifulSoup(review.text, "html.parser").select_one("form.panel")["action"]
    return browser.post(address, values_in(review, "form.panel") | more, follow=True)


def someone_who_may(*codenames):
    user = User.objects.create_user(f"user-{User.objects.count()}", is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=codenames))
    browser = Client()
    browser.force_login(user)
    return browser
