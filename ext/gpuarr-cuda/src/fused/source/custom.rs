//! The one pass of a loop whose arithmetic is the user's: it calls the functions that `kernels/custom.cuh` lists.

use gpuarr_core::plan::Code;
use gpuarr_core::{DType, Program, Value};

use super::{Class, Operand, Role, Writer, expression};
use crate::fused::PARTIAL_BYTES;

/// The last two of the code's `arguments` stand for `i` and `n`; in a reduction, the skeleton gives `i`.
pub fn generate(program: &Program, code: &Code, operands: &[Operand], class: &Class) -> String {
    let writer = Writer::new(program, operands, class);
    let mut text = format!("#include \"custom.cuh\"\n{}\n{}", code.text, class.indexing.definitions());
    let skeleton = writer.constants(&mut text);
    emit!(text, "#include \"nest.cuh\"");
    writer.types(&mut text);
    emit!(text, "\ntemplate <> struct Pass<0> {{");
    emit!(text, "    static void load(const Arguments& args, Item& item, const At& at, int count) {{");
    let loaded = writer.operands(Role::Offset).chain(writer.operands(Role::Load));
    loaded
        .filter(|&(at, _)| !writer.is_loaded_apart(at))
        .for_each(|(at, _)| emit!(text, "        {}", writer.load(at)));
    emit!(text, "    }}\n    __forceinline__ void element(");
    emit!(text, "        const Arguments& args, const Row&, Item& item, int j, bool counts, Index position) {{");
    if program.reductions().next().is_some() {
        writer.user_reduction(&mut text, code);
    } else {
        writer.user_map(&mut text, code);
    }
    emit!(text, "}};");
    writer.transfers(&mut text);
    emit!(text, "#include \"{skeleton}\"");
    text
}

/// Half floats are widened and narrowed; the user's other types convert by themselves.
fn converted(value: String, from: DType, to: DType) -> String {
    if from == to { value } else { expression::cast(&value, from, to) }
}

impl Writer<'_> {
    fn passed(&self, values: &[Value]) -> Vec<String> {
        let passed = |value: &Value| {
            let step = &self.program.steps[value.index()];
            converted(self.value(value.index(), step, 0), step.dtype, step.dtype.computed())
        };
        values.iter().map(passed).collect()
    }

    /// Calls a function that sets the outputs, which start as zeros, and puts each in its `place`.
    fn fill_outputs(&self, text: &mut String, call: (&str, Vec<String>), role: Role, place: impl Fn(usize) -> String) {
        let (function, mut arguments) = call;
        for (at, output) in self.operands(role) {
            emit!(text, "        user::{} o{at} = 0;", output.dtype.computed());
            arguments.push(format!("o{at}"));
        }
        emit!(text, "        {function}({});", arguments.join(", "));
        for (at, &Operand { dtype, .. }) in self.operands(role) {
            emit!(text, "        {} = {};", place(at), converted(format!("o{at}"), dtype.computed(), dtype));
        }
        emit!(text, "    }}");
    }

    /// The code may write raw arrays, so it runs for no element twice.
    fn user_map(&self, text: &mut String, code: &Code) {
        let call = ("if (counts) user::element", self.passed(&code.arguments));
        self.fill_outputs(text, call, Role::Store, |at| self.element_of(at));
    }

    fn user_reduction(&self, text: &mut String, code: &Code) {
        let mut arguments = self.passed(&code.arguments);
        let position = arguments.len() - 2;
        arguments[position] = "position".into();
        emit!(text, "        if (counts) total = user::combine(total, user::map({}));\n    }}", arguments.join(", "));
        emit!(
            text,
            "    static_assert(sizeof(user::Accumulator) <= {PARTIAL_BYTES}, \"the accumulator has over {PARTIAL_BYTES} bytes\");
    static constexpr bool REDUCES = true;
    user::Accumulator total = user::identity();
    struct Partials {{
        user::Accumulator total;
        void merge(const Partials& other) {{ total = user::combine(total, other.total); }}
    }};
    void fold() {{}}
    Partials partials() const {{ return {{total}}; }}
    static __forceinline__ void conclude(const Arguments& args, Row& row, const Partials& all) {{"
        );
        let call = ("user::finish", [vec!["all.total".into()], self.passed(&code.row_arguments)].concat());
        let place = |at: usize| format!("row.v{}", self.program.stores[self.operands[at].number].0);
        self.fill_outputs(text, call, Role::RowStore, place);
    }
}
