select id
from t
where h = '2024-06-12T10:00'

limit 1
