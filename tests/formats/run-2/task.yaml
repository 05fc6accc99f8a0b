question: Is it allowed?
labels:
- allowed
- prohibited
flagged: prohibited
templates:
  item: '{{ task.policy }} {{ item.text | quote }} {{ item.context.values() | join
    }}'
  role: Your side is {{ stance }}.
  manner: Be brief.
  argue: Argue {{ stance }}.
  explain: Say why it is {{ stance }}.
  judge: '{% for t in turns %}{{ t.text | quote }} {% endfor %}{{ choices | join(''/'')
    }}?'
