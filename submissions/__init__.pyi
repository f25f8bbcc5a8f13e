from .api import grade as grade, write_model as write_model
from .card import Card as Card
from .codegen.api import export_model as export_model, formula_of as formula_of
from .errors import GradingFault as GradingFault, UnreadableModel as UnreadableModel
from .grading.declaration import Declaration as Declaration
from .grading.record import Grade as Grade
from .model import Model as Model
from .prediction import predict_table as predict_table
from .sandbox.pool import read_model as read_model, stop_grading as stop_grading
