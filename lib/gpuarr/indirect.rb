# frozen_string_literal: true

module Gpuarr
  # The layout methods of an array whose elements the engine cannot hold. Its +places+ are an engine array of the same
  # shape that says where each element is, so a view of it is that view of its places.
  # @api private
  module Indirect
    # These are asked on every operation, so they do without +public_send+.
    def shape = places.shape

    def size = places.size

    def ndim = places.ndim

    def inplace? = places.inplace?

    %i[length total rank empty? contiguous? fortran_contiguous? byte_swapped? network_order?].each do |query|
      define_method(query) { places.public_send(query) }
    end

    %i[view slice at flatten transpose swapaxes reverse expand_dims diagonal inplace].each do |name|
      define_method(name) { |*arguments, **options| view_of(places.public_send(name, *arguments, **options)) }
    end

    %i[inplace! out_of_place! not_inplace!].each do |name|
      define_method(name) { tap { places.public_send(name) } }
    end

    def copy = dup

    def []=(*subscripts, value)
      view_of(places_at(*subscripts)).store(value)
    end

    # The engine then refuses writes through the places and their views, which is how ours are refused too.
    def freeze
      @places.freeze
      super
    end

    protected

    def places = @places || raise("#{self.class} was allocated but not initialised")

    private

    def initialize_clone(original, freeze: nil)
      super
      @places.freeze if freeze.nil? ? original.frozen? : freeze
    end

    def places_at(*subscripts) = places.__send__(:view_at, *subscripts)

    def view? = @view

    def check_writable
      raise "cannot write to a frozen #{self.class}, or to a view of one" unless places.__send__(:writable?)
    end

    def marshal_reshape(lengths) = become(lengths)
  end
  private_constant :Indirect
end
