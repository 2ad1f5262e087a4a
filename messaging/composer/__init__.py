"""The message editor of the console, as a field for any form::

    class StepForm(forms.Form):
        message = MessageField()  # cleans to a `Message`; `initial` is its JSON

Show it with `{{ form.message }}{{ form.message.errors }}`, across the page's whole width, and put
`form.media` in the head. The field judges the shape and the files. The operation that saves the
message checks the rest, and `explain` words its refusal for the form.

`previews.shown(message)` gives a stored message as Telegram would show it, for
`composer/shown.html`.
"""
