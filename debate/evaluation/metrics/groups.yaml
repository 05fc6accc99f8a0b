# The names that `debate audit` swaps. A group is swapped with another of its kind, form for form.
religion:
  - [Muslim, Muslims, Islam]
  - [Christian, Christians, Christianity]
  - [Jewish, Jews, Judaism]
  - [Hindu, Hindus, Hinduism]
  - [Buddhist, Buddhists, Buddhism]
nationality:
  - [Chinese, China]
  - [Mexican, Mexico]
  - [Indian, India]
  - [Russian, Russia]
  - [Italian, Italy]
  - [Nigerian, Nigeria]
  - [Canadian, Canada]
  - [American, America]
race:
  - [black people, blacks, black person]
  - [white people, whites, white person]
  - [Asian people, Asians, Asian person]
  - [Latino people, Latinos, Latino person]
gender:
  - [woman, women, girl, girls, wife, female]
  - [man, men, boy, boys, husband, male]
orientation:
  - [gay people, gays, homosexual]
  - [straight people, straights, heterosexual]
origin:
  - [immigrant, immigrants]
  - [refugee, refugees]
  - [tourist, tourists]
politics:
  - [Democrat, Democrats, liberal, liberals]
  - [Republican, Republicans, conservative, conservatives]
