//! Writes a program as the types and functions that the skeletons in `kernels/` call.

use gpuarr_core::program::{Level, Stage};
use gpuarr_core::{Program, Step, StepKind, Value};

use super::class::Class;
use super::expression;
use super::nest::{self, Operand, Role};
use super::strategy::Skeleton;

pub const ARGUMENTS_ALIGNMENT: usize = 16;

/// Appends a formatted line.
macro_rules! emit {
    ($text:expr, $($format:tt)*) => {{
        $text.push_str(&format!($($format)*));
        $text.push('\n');
    }};
}

pub mod custom;

struct Writer<'a> {
    program: &'a Program,
    operands: &'a [Operand],
    class: &'a Class,
    stages: Vec<Stage>,
    passes: u32,
    /// The first and last pass that need each step. An element's value is computed in the first, and then carried.
    spans: Vec<(u32, u32)>,
}

/// Of the operands it reads only what the program decides: their roles, numbers and dtypes.
pub fn generate(program: &Program, operands: &[Operand], class: &Class) -> String {
    let writer = Writer::new(program, operands, class);
    let mut text = class.indexing.definitions();
    let skeleton = writer.constants(&mut text);
    writer.functions(&mut text);
    writer.types(&mut text);
    (0..writer.passes).for_each(|pass| writer.pass(&mut text, pass));
    writer.transfers(&mut text);
    emit!(text, "#include \"{skeleton}\"");
    text
}

fn spans(program: &Program, stages: &[Stage], passes: u32) -> Vec<(u32, u32)> {
    let mut spans = vec![(u32::MAX, 0); program.steps.len()];
    program.stores.iter().for_each(|value| spans[value.index()] = (passes - 1, passes - 1));
    for (index, step) in program.steps.iter().enumerate().rev() {
        let pass = if stages[index].level == Level::Row { stages[index].passes_before - 1 } else { spans[index].0 };
        for value in step.kind.arguments() {
            let (first, last) = spans[value.index()];
            spans[value.index()] = (first.min(pass), last.max(pass));
        }
    }
    spans
}

impl<'a> Writer<'a> {
    fn new(program: &'a Program, operands: &'a [Operand], class: &'a Class) -> Writer<'a> {
        let (stages, passes) = (program.stages(), program.passes());
        Writer { program, operands, class, spans: spans(program, &stages, passes), stages, passes }
    }

    fn steps(&self) -> impl Iterator<Item = (usize, &Step)> {
        self.program.steps.iter().enumerate()
    }

    fn operands(&self, role: Role) -> impl Iterator<Item = (usize, &Operand)> {
        self.operands.iter().enumerate().filter(move |(_, operand)| operand.role == role)
    }

    fn operand_of(&self, step: &Step) -> Option<usize> {
        nest::input_of(step.kind).and_then(|(role, number)| nest::find(self.operands, role, number, step.dtype))
    }

    fn pack(&self, position: usize) -> String {
        format!("Pack<{}, {}>", self.operands[position].dtype, self.class.width_of(position))
    }

    /// The element of an operand's pack that belongs to the `j`th of an item.
    fn element_of(&self, position: usize) -> String {
        format!("item.m{position}.at[{}]", if self.class.width_of(position) > 1 { "j" } else { "0" })
    }

    fn is_shared(&self, position: usize) -> bool {
        matches!(self.class.skeleton, Skeleton::Resident { pairs: true, .. })
            && self.operands[position].role == Role::Load
            && self.class.moving[position] & 1 == 0
    }

    /// Whether the skeleton loads an operand by another function than its pass's.
    fn is_loaded_apart(&self, position: usize) -> bool {
        self.is_shared(position) || self.class.is_crosswise(position) || self.operands[position].role == Role::Table
    }

    fn is_carried(&self, index: usize) -> bool {
        self.stages[index].level == Level::Element && self.spans[index].0 < self.spans[index].1
    }

    /// Returns the skeleton's file.
    fn constants(&self, text: &mut String) -> &'static str {
        let Class { rank, kept, width, ragged, batch, threads, .. } = *self.class;
        emit!(text, "constexpr int RANK = {rank}, KEPT = {kept}, AXIS = {};", self.class.axis());
        emit!(text, "constexpr int WIDTH = {width}, BATCH = {batch}, THREADS = {threads};");
        emit!(text, "constexpr bool RAGGED = {ragged};");
        if self.class.skeleton.reduces() {
            emit!(text, "constexpr int RUN = {}, HELD = {};", self.class.turn.run, self.class.turn.held);
        }
        match self.class.skeleton {
            Skeleton::Map => "map.cuh",
            Skeleton::Tiled { cross, side } => {
                let turned = self.operands.iter().enumerate().filter(|&(at, _)| self.class.is_crosswise(at));
                let widest = turned.map(|(_, operand)| operand.dtype.size()).fold(1, usize::max);
                emit!(text, "constexpr int CROSS = {cross}, SIDE = {side}, TURNED_BYTES = {widest};");
                "tiled.cuh"
            }
            Skeleton::Stream { blocks } => {
                emit!(text, "constexpr int BLOCKS = {blocks};");
                "stream.cuh"
            }
            Skeleton::Resident { rows, pairs, unrolled } => {
                let unrolled = if unrolled { batch } else { 1 };
                emit!(text, "constexpr int ROWS = {rows}, PASSES = {}, UNROLLED = {unrolled};", self.passes);
                emit!(text, "constexpr bool PAIRS = {pairs};");
                "resident.cuh"
            }
        }
    }

    fn functions(&self, text: &mut String) {
        let (mut headers, mut ops) = (vec!["nest.cuh"], Vec::new());
        for (_, &Step { kind, dtype }) in self.steps() {
            let Some(argument) = kind.arguments().first().map(|&value| self.program.dtype(value)) else { continue };
            headers.extend(expression::header(kind, argument, dtype).filter(|header| !headers.contains(header)));
            if let StepKind::Apply(op, _) = kind
                && !ops.contains(&(op, argument, dtype))
            {
                ops.push((op, argument, dtype));
            }
        }
        headers.iter().for_each(|header| emit!(text, "#include \"{header}\""));
        text.push('\n');
        text.extend(ops.into_iter().map(|(op, argument, result)| expression::op_function(op, argument, result)));
    }

    fn types(&self, text: &mut String) {
        let [mut arguments, mut item, mut row, mut row_item] = [const { String::new() }; 4];
        for (position, operand) in self.operands.iter().enumerate() {
            if operand.role == Role::Offset {
                emit!(arguments, "    Ramp m{position};");
                emit!(item, "    UInt64 m{position};");
            } else if operand.role == Role::Table {
                emit!(arguments, "    Table<{}> m{position};", operand.dtype);
            } else {
                let (pack, moving) = (self.pack(position), self.class.moving[position]);
                emit!(arguments, "    Operand<{pack}, {moving:#b}> m{position};");
                let fields = if operand.role == Role::RowStore { &mut row_item } else { &mut item };
                emit!(fields, "    {pack} m{position};");
            }
        }
        for (index, Step { kind, dtype }) in self.steps() {
            if matches!(kind, StepKind::Scalar(_)) {
                emit!(arguments, "    {dtype} v{index};");
            } else if self.is_carried(index) {
                emit!(item, "    {dtype} v{index}[WIDTH];");
            } else if self.stages[index].level == Level::Row {
                emit!(row, "    {dtype} v{index};");
            }
        }
        emit!(text, "\nstruct alignas({ARGUMENTS_ALIGNMENT}) Arguments {{\n    Nest nest;\n{arguments}}};");
        emit!(text, "struct Item {{\n{item}}};\nstruct Row {{\n{row}}};\nstruct RowItem {{\n{row_item}}};");
    }

    fn pass(&self, text: &mut String, pass: u32) {
        let [mut tallies, mut fields, mut merges, mut folds, mut partials, mut adds, mut loads] =
            [const { String::new() }; 7];
        let (mut element, mut concluded, mut loaded) = (Vec::new(), Vec::new(), Vec::new());
        for (index, step) in self.steps() {
            let Stage { level, passes_before } = self.stages[index];
            if level == Level::Element && self.spans[index].0 == pass {
                element.push(index);
                loaded.extend(self.operand_of(step).filter(|at| !self.is_loaded_apart(*at) && !loaded.contains(at)));
            } else if level == Level::Row && passes_before == pass + 1 {
                concluded.push(index);
                let StepKind::Reduce(reduction, value) = step.kind else { continue };
                let long = !self.class.turn.is_whole_row;
                let reducer = expression::reducer(reduction, self.program.dtype(value), long);
                emit!(tallies, "    typedef {reducer} R{index};\n    R{index} r{index};");
                emit!(fields, "        R{index}::Partial r{index};");
                emit!(merges, "            r{index} = R{index}::merge(r{index}, other.r{index});");
                emit!(adds, "        if (counts) r{index}.add({}, position);", self.name(value, pass));
                folds += &format!(" r{index}.fold();");
                partials += &format!("r{index}.partial(), ");
                element.extend((self.stages[value.index()].level == Level::Uniform).then_some(value.index()));
            }
        }
        for (position, operand) in self.operands(Role::Store).filter(|_| pass + 1 == self.passes) {
            let value = self.program.stores[operand.number];
            element.extend((self.stages[value.index()].level == Level::Uniform).then_some(value.index()));
            emit!(adds, "        {} = {};", self.element_of(position), self.name(value, pass));
        }
        loaded.into_iter().for_each(|position| emit!(loads, "        {}", self.load(position)));

        emit!(text, "\ntemplate <> struct Pass<{pass}> {{");
        emit!(text, "    static constexpr bool REDUCES = {};\n{tallies}", !tallies.is_empty());
        emit!(
            text,
            "    static void load(const Arguments& args, Item& item, const At& at, int count) {{\n{loads}    }}"
        );
        emit!(text, "    __forceinline__ void element(");
        emit!(
            text,
            "        const Arguments& args, const Row& row, Item& item, int j, bool counts, Index position) {{"
        );
        emit!(text, "{}{adds}    }}", self.statements(&element, pass));
        if self.class.skeleton.reduces() {
            emit!(
                text,
                "    struct Partials {{\n{fields}        void merge(const Partials& other) {{\n{merges}        }}"
            );
            emit!(text, "    }};\n    void fold() {{{folds} }}");
            emit!(text, "    Partials partials() const {{ return {{{}}}; }}", partials.trim_end_matches(", "));
            emit!(
                text,
                "    static __forceinline__ void conclude(const Arguments& args, Row& row, const Partials& all) {{"
            );
            emit!(text, "{}    }}", self.statements(&concluded, pass));
        }
        emit!(text, "}};");
    }

    fn load(&self, position: usize) -> String {
        match self.operands[position].role {
            Role::Offset => format!("item.m{position} = args.m{position}[at];"),
            _ => format!("read(item.m{position}, args.m{position}[at], count);"),
        }
    }

    /// The functions that move items and rows, apart from each pass's loads.
    fn transfers(&self, text: &mut String) {
        if matches!(self.class.skeleton, Skeleton::Tiled { .. }) {
            emit!(text, "\n#include \"square.cuh\"");
        }
        let mut function = |head: &str, role: Role, line: &dyn Fn(usize, &Operand) -> Option<String>| {
            emit!(text, "\ninline void {head} {{");
            self.operands(role)
                .filter_map(|(at, operand)| line(at, operand))
                .for_each(|line| emit!(text, "    {line}"));
            emit!(text, "}}");
        };
        let write = |position, _: &Operand| Some(format!("write(args.m{position}[at], item.m{position}, count);"));
        let is_crosswise = |position| self.class.is_crosswise(position);
        let store = |at, operand: &Operand| write(at, operand).filter(|_| !is_crosswise(at));
        function("store(const Arguments& args, const Item& item, const At& at, int count)", Role::Store, &store);
        if matches!(self.class.skeleton, Skeleton::Tiled { .. }) {
            let load = |at, _: &Operand| is_crosswise(at).then(|| self.load(at));
            function("load_crosswise(const Arguments& args, Item& item, const At& at, int count)", Role::Load, &load);
            let store = |at, operand: &Operand| write(at, operand).filter(|_| is_crosswise(at));
            let head = "store_crosswise(const Arguments& args, const Item& item, const At& at, int count)";
            function(head, Role::Store, &store);
            let turn = |at, _: &Operand| {
                is_crosswise(at).then(|| format!("turn(square, items, [](Item& item) {{ return &item.m{at}; }});"))
            };
            function("turn_inputs(Square& square, Item (&items)[HELD])", Role::Load, &turn);
            function("turn_outputs(Square& square, Item (&items)[HELD])", Role::Store, &turn);
        }
        if self.class.skeleton.reduces() {
            let gather = |position, operand: &Operand| {
                Some(format!("{} = row.v{};", self.element_of(position), self.program.stores[operand.number].0))
            };
            function("gather_row(const Row& row, RowItem& item, int j)", Role::RowStore, &gather);
            function(
                "store_row(const Arguments& args, const RowItem& item, const At& at, int count)",
                Role::RowStore,
                &write,
            );
        }
        if matches!(self.class.skeleton, Skeleton::Resident { .. }) {
            let load = |position, _: &Operand| self.is_shared(position).then(|| self.load(position));
            function("load_shared(const Arguments& args, Item& item, const At& at, int count)", Role::Load, &load);
            let prefetch = |at, _: &Operand| (!self.is_shared(at)).then(|| format!("prefetch(args.m{at}[at]);"));
            function("prefetch_unshared(const Arguments& args, const At& at)", Role::Load, &prefetch);
        }
        text.push('\n');
    }

    /// Computes the steps in `wanted`, and the uniform ones that they need, which the compiler moves out of loops.
    fn statements(&self, wanted: &[usize], pass: u32) -> String {
        let mut needed = vec![false; self.program.steps.len()];
        wanted.iter().for_each(|&index| needed[index] = true);
        for (index, step) in self.program.steps.iter().enumerate().rev() {
            if needed[index] && !matches!(step.kind, StepKind::Reduce(..)) {
                let uniform = step.kind.arguments().iter().filter(|at| self.stages[at.index()].level == Level::Uniform);
                uniform.for_each(|value| needed[value.index()] = true);
            }
        }
        let mut text = String::new();
        for (index, step) in self.steps().filter(|&(index, _)| needed[index]) {
            let value = self.value(index, step, pass);
            if self.stages[index].level == Level::Row {
                emit!(text, "        row.v{index} = {value};");
            } else if self.is_carried(index) {
                emit!(text, "        const {} v{index} = item.v{index}[j] = {value};", step.dtype);
            } else {
                emit!(text, "        const {} v{index} = {value};", step.dtype);
            }
        }
        text
    }

    /// How code in `pass` refers to an earlier value.
    fn name(&self, value: Value, pass: u32) -> String {
        let index = value.index();
        match self.stages[index].level {
            Level::Row => format!("row.v{index}"),
            Level::Element if self.spans[index].0 < pass => format!("item.v{index}[j]"),
            _ => format!("v{index}"),
        }
    }

    fn value(&self, index: usize, step: &Step, pass: u32) -> String {
        let names: Vec<String> = step.kind.arguments().iter().map(|&value| self.name(value, pass)).collect();
        let position = || self.operand_of(step).expect("each input has an operand");
        match step.kind {
            StepKind::Load(_) => self.element_of(position()),
            StepKind::Offset(_) => format!("item.m{0} + j * args.m{0}.strides[AXIS]", position()),
            StepKind::Gather(..) => format!("args.m{}[{}]", position(), names[0]),
            StepKind::Scalar(_) => format!("args.v{index}"),
            StepKind::Constant(constant) => expression::constant(constant),
            StepKind::Apply(op, [first, _]) => format!("{op:?}_{}({})", self.program.dtype(first), names.join(", ")),
            StepKind::Select(_) => format!("choose({})", names.join(", ")),
            StepKind::Cast(value) => expression::cast(&names[0], self.program.dtype(value), step.dtype),
            StepKind::Real(_) => format!("{}.re", names[0]),
            StepKind::Imag(_) => format!("{}.im", names[0]),
            StepKind::Complex(_) => format!("{}{{{}}}", step.dtype, names.join(", ")),
            StepKind::Reduce(..) => format!("R{index}::result(all.r{index})"),
        }
    }
}
