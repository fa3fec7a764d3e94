# frozen_string_literal: true

module Programs
  # The Generator's lines. Reads are rare, so that most values are still pending when their inputs are overwritten.
  module RandomStatements
    STATEMENTS = { new_array: 1.5, new_view: 5, new_value: 9, new_mask: 1, new_reductions: 3, indexed_write: 5,
                   whole_write: 2, masked_write: 2.5, element_write: 2, inplace_write: 5, swap: 2, repeat: 1.5,
                   read: 2, read_reduction: 1.5, evaluate: 1, forget: 0.7, recheck: 0.5 }.freeze

    private

    def new_array
      shape = pick(@shapes)
      type = "XM::#{pick(@types)}"
      pattern = "XM::Int32.new(#{shape.join(", ")}).seq(#{between(0, 9)}, #{between(2, 9)}) % #{pick([11, 13, 17])}"
      filled = "#{type}.new(#{shape.join(", ")}).#{pick(["fill(#{between(0, 3)})", "seq(3)", "seq", "seq(1, 2)"])}"
      mixed = "#{type}.cast(#{pattern} #{type.include?("U") || chance(0.3) ? "+ 1" : "- 5"})"
      array = term(chance(0.25) ? filled : mixed)
      assign(chance(0.6) ? "#{array}.evaluate" : array)
    end

    def new_view = assign(view_of(variable))

    def new_value = assign(Array.new(2) { expression(variable.shape) }.max_by { _1.value.values.uniq.size })

    def new_mask = assign(condition(variable.shape))

    # Up to three siblings over one input.
    def new_reductions
      array = chance(0.6) ? variable : expression(variable.shape)
      axes = random_axes(array)
      keepdims = chance(0.5)
      Array.new(between(1, 3)) { exact(reduction(array, axes, keepdims:)) }.each { assign(_1, reuse: false) }
    end

    def target = variable.then { chance(0.35) ? view_of(_1) : _1 }

    # What to write into +array+: half the time it is computed from the very storage that it overwrites.
    def source_for(array, shape = array.shape)
      return scalar(array) if chance(0.2)

      @focus = pick(variables.select { _1.value.storage.equal?(array.value.storage) }) if chance(0.55)
      array.bit? ? condition(shape) : operand(shape, 2)
    ensure
      @focus = nil
    end

    def indexed_write
      part = term(sliced(target))
      raise Model::Unspecified unless part.value.is_a?(Model::NArray)

      emit("#{part} #{pick(part.bit? ? %w[= ^=] : %w[= = = += *=])} #{source_for(part)}")
    end

    def whole_write
      array = target
      source = source_for(array)
      emit("#{array}.#{source.is_a?(Generator::Term) ? "store" : "fill"}(#{source})")
    end

    def masked_write
      array = chance(0.15) ? variable.then { term("#{_1}[#{index_list(8, _1.value.size)}]") } : target
      mask = mask_for(array)
      count = mask.value.values.sum
      return emit("#{array}[#{mask}] = #{scalar(array)}") if count.zero? || chance(0.6)
      return emit("#{array}[#{mask}] *= 2") if !array.bit? && chance(0.3)

      emit("#{array}[#{mask}] = #{source_for(array, [count])}")
    end

    def element_write
      array = target
      emit("#{element_of(array)} = #{chance(0.3) ? element_of(array) : scalar(array)}")
    end

    def inplace_write
      array = target
      raise Model::Unspecified if array.bit?

      first, second = Array.new(2) { same_class(source_for(array), array) }
      emit(pick(["#{array}.inplace #{operator(array)} #{first}", "#{array}.inplace + #{first}",
                 "#{array}.inplace * #{first} - #{second}", "-#{array}.inplace", "#{array}.inplace.clip(1, 4)",
                 first.is_a?(Generator::Term) ? "#{first} - #{array}.inplace" : "#{array}.inplace.square"]))
    end

    def same_class(source, array)
      return source unless source.is_a?(Generator::Term) && source.type != array.type

      term("#{array.type_text}.cast(#{source})")
    end

    def swap
      left = target
      return swap_halves(left) if chance(0.3)

      other = pick(variables.select { _1.type == left.type })
      right = other.value.size == left.value.size && chance(0.5) ? other : fitted(other, left.shape, exact: true)
      emit("#{left}.swap!(#{chance(0.3) ? transposed(right) : right})")
    end

    def swap_halves(array)
      last = array.value.size / 2 * 2 - 1
      raise Model::Unspecified if last < 1

      emit("#{array}[(0..#{last - 1}) % 2].swap!(#{array}[#{pick(["(1..#{last}) % 2", "(#{last}..1) % -2"])}])")
    end

    # Loops long enough to pass the engine's bounds on pending work.
    def repeat
      array = variable
      raise Model::Unspecified if array.bit?

      other = same_class(leaf(array.shape), array)
      rest = ", true" * (array.shape.size - 1)
      rows = array.shape.first
      body = pick(["#{array} = #{other} - #{array}.reverse(0)", "#{array} += #{other}", "#{array}.inplace - #{other}",
                   "#{array} = #{array} + #{array}.dup.fill(i)", "#{array} = (#{array} * #{array} + i).clip(1, 4)",
                   "#{array}[i % #{rows}#{rest}] -= #{array}[0#{rest}]",
                   "#{array}.inplace + 1; #{array} = #{array} - #{array}.min(axis: 0, keepdims: true)"])
      emit("#{pick([2, 3, 5, 20, array.value.size < 300 ? 90 : 7])}.times { |i| #{body} }")
    end

    def read
      array = target
      emit("see #{chance(0.4) ? element_of(array) : array}")
    end

    def read_reduction
      array = chance(0.5) ? numeric(target) : expression(variable.shape)
      return emit("see #{reduction(array, random_axes(array))}") if chance(0.3)

      emit("see #{term("#{chance(0.3) ? masked(array) : array}.#{pick(%w[sum sum max minmax mean stddev argmin])}")}")
    end

    # The check of a divisor or an index array is remembered. A write must undo that, and another view cannot use it.
    def recheck
      assign("(XM::Int32.cast(#{numeric(variable)} > 1) + 2)#{".evaluate" if chance(0.7)}", reuse: false)
      array = term(@names.last)
      use = pick(["see 100 / %s", "see XM::Int8[5, 6, 7, 8][%s].dup"])
      views = Array.new(2) { term(pick([reversed(array), "#{array}.flatten[#{index_taking(2, array.value.size)}]"])) }
      emit(format(use, views.first))
      emit("#{chance(0.5) ? element_of(array) : term(sliced(array))} = #{use.include?("/") ? 0 : 4}")
      views.each { emit(format(use, _1)) }
    end

    def evaluate = emit("#{target}.evaluate")

    # The engine decides what to keep by what is still alive.
    def forget
      raise Model::Unspecified if @names.size < 4

      emit("#{@names.delete(pick(@names))} = nil; GC.start(full_mark: false)")
    end
  end
end
