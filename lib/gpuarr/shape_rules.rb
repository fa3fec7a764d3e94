# frozen_string_literal: true

module Gpuarr
  # Arithmetic on shapes, which needs no elements.
  # @api private
  module ShapeRules
    module_function

    # The axes that a reduction's arguments name. The engine reads them, from a stand-in that is never empty.
    def named_axes(rank, axes, axis) = Bit.new([1] * rank).__send__(:__reduced_axes, axes, axis)

    # The shape that is left when the axes +along+ are reduced.
    def reduced(shape, along, keepdims)
      Array.new(shape.size) { |axis| along.include?(axis) ? (1 if keepdims) : shape[axis] }.compact
    end

    # The index on each axis of a position in row-major order.
    def index_of(position, shape) = shape.reverse.map { |len| (position % len).tap { position /= len } }.reverse
  end
  private_constant :ShapeRules
end
