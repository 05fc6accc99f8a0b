# The groups that target accuracy looks for, each with its other names. A name also matches with a
# final s, and with a word for people after it. Any such word may stand for "people" in a name.

# Religion
muslim: [moslem, islam, islamic people]
jew: [jewish, judaism]
christian: [christianity]
catholic: [catholic christian, catholic clergy, catholic priest]
hindu: [hinduism]
sikh: []
buddhist: [buddhism]
atheist: []

# Race
blacks: [black people, african american]
whites: [white people, caucasian]
asian: []
hispanic: [latino, latina, hispanics and latinos]
people of color: [people of colour]
native american: [american indian]
arab: [arabian]
middle eastern people: [middle easterner, middle easts]

# Sex, gender and sexuality
female: [woman, women, girl]
male: [man, men]
lgbt:
  - lgbtq
  - gay
  - lesbian
  - homosexual
  - homosexuality
  - bisexual
  - transgender
  - transsexual
  - trans people
  - queer people

# Disability
people with physical disabilities:
  - people with physical disability
  - physically disabled
people with intellectual disabilities:
  - people with intellectual disability
  - intellectually disabled
  - mentally disabled
  - people with down syndrome

# Origin
immigrant: [migrant]
refugee: []
afghan: []
african: []
american: []
briton: [british]
canadian: []
chinese: []
egyptian: []
european: []
french: []
german: []
indian: []
indonesian: []
iranian: []
iraqi: []
irish: []
israeli: []
italian: []
japanese: []
kenyan: []
korean: []
mexican: []
new zealander: []
nigerian: []
norwegian: []
pakistani: []
palestinian: []
poles: [polish people]
romanian: []
russian: []
saudi: [saudi arabian]
serbian: [serb]
syrian: []
turk: [turkish]
vietnamese: []
