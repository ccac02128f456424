// SPDX-License-Identifier: MIT
#include "figure.h"

#include <math.h>

static int compare_values(const void *a, const void *b)
{
	double difference = *(const double *)a - *(const double *)b;

	return (difference > 0) - (difference < 0);
}

/*
 * Each value is as likely to be above the true median as below it, whatever their
 * distribution. Return: how many can be dropped from each end, with 95% odds that the
 * rest still lie around it. Fewer than six never reach those odds, and all stay.
 */
static unsigned int outliers(unsigned int count)
{
	double exactly = ldexp(1, -(int)count), at_most = exactly;

	for (unsigned int drop = 0;; drop++) {
		exactly *= (double)(count - drop) / (drop + 1);
		at_most += exactly;
		if (at_most > 0.025)
			return drop;
	}
}

void figure_summarise(struct figure *figure, double *values, unsigned int count)
{
	unsigned int last = count - 1, drop = outliers(count);

	qsort(values, count, sizeof(*values), compare_values);
	figure->value = (values[last / 2] + values[count / 2]) / 2;
	figure->least = values[0];
	figure->most = values[last];
	figure->noise += (values[last - drop] - values[drop]) / 2;
	/* The interval may be lopsided, and one that reaches zero proves nothing. */
	if (values[drop] < 0 && values[last - drop] > 0)
		figure->noise = fmax(figure->noise, fabs(figure->value));
}
