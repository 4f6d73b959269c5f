select id
from t
where h = '2024-07-18T00:00'

and at_midnight limit 1
