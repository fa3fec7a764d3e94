# frozen_string_literal: true

module Programs
  # The Generator's views: free ones, and ones cut to a given shape.
  module RandomViews
    VIEWS = { sliced: 8, transposed: 3, reversed: 2, flattened: 1, expanded: 1, diagonal: 1, masked: 1.5,
              gathered: 1 }.freeze

    private

    def view_of(base)
      view = term(send(weighted(VIEWS), base))
      raise Model::Unspecified unless view.value.is_a?(Model::NArray) && view.shape.size <= 6

      chance(0.25) ? view_of(view) : view
    end

    def sliced(base) = "#{base}[#{random_indices(base).join(", ")}]"

    def transposed(base)
      base.shape.size > 2 ? "#{base}.transpose(#{shuffled(base.shape.size).join(", ")})" : "#{base}.transpose"
    end

    def reversed(base) = chance(0.4) ? "#{base}.reverse" : "#{base}.reverse(#{between(0, base.shape.size - 1)})"

    def flattened(base) = "#{base}.flatten"

    def expanded(base) = "#{base}.expand_dims(#{between(0, base.shape.size)})"

    def diagonal(base) = base.shape.size > 1 ? "#{base}.diagonal" : reversed(base)

    def masked(base) = "#{base}[#{mask_for(base)}#{".where" if chance(0.2)}]"

    # A live integer array is the index: writing to it later must not move the view.
    def gathered(base)
      index = pick(variables.select { [Model::Int32, Model::Int64].include?(_1.type) })
      wrap = " % #{base.value.size}" if chance(0.6)
      return "#{base}[#{index}#{wrap}]" if index.shape.one?

      # With an index of several axes, Numo gives a copy.
      chance(0.7) ? "#{base}[#{index}.flatten#{wrap}]" : "#{base}[#{index}#{wrap}].dup"
    end

    def random_indices(base)
      indices = base.shape.map do |length|
        next between(-length, length - 1) if chance(0.15)
        next axis_mask(length) if base.shape.size > 1 && chance(0.04)

        index_taking(chance(0.4) ? length : Array.new(2) { between(1, length) }.max, length)
      end
      chance(0.1) && indices.none?(/XM|\[/) ? indices.insert(between(0, indices.size), ":new") : indices
    end

    def axis_mask(length) = "XM::Bit#{Array.new(length) { between(0, 1) }}"

    # An index that selects +count+ elements from an axis of +length+.
    def index_taking(count, length)
      return index_list(count, length) if count > length || chance(0.1)
      return "true" if count == length && chance(0.75)

      step = count == 1 ? 1 : between(1, [(length - 1) / (count - 1), 3].min)
      first = between(0, length - 1 - (count - 1) * step)
      last = first + (count - 1) * step
      return "(#{last}..#{first}) % #{-step}" if chance(0.2)
      return "#{first}..#{chance(0.3) ? last - length : last}" if step == 1

      "(#{first}..#{last}) % #{step}"
    end

    def index_list(count, length)
      return "(XM::Int32.new(#{count}).seq(#{between(0, 9)}, #{between(1, 7)}) % #{length})" if count > 12

      distinct = count <= length && chance(0.6)
      list = distinct ? shuffled(length).first(count) : Array.new(count) { between(-length, length - 1) }
      "#{pick(["", "XM::Int32", "XM::Int64"])}#{list}"
    end

    # A view of +base+ with this shape or, unless +exact+, one that broadcasts to it.
    def fitted(base, shape, exact: false)
      return base if base.shape == shape && chance(0.6)

      base = term(transposed(base)) if base.shape.size > 1 && chance(0.25)
      base = term(expanded(base)) while base.shape.size < shape.size
      kept = shuffled(base.shape.size).first(shape.size).sort
      indices = base.shape.each_with_index.map do |length, axis|
        kept.include?(axis) ? fitted_index(shape[kept.index(axis)], length, exact) : between(0, length - 1)
      end
      term("#{base}[#{indices.join(", ")}]")
    end

    def fitted_index(count, length, exact) = index_taking(count > length && !exact && chance(0.3) ? 1 : count, length)
  end
end
